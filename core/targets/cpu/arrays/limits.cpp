#include "core/targets/cpu/arrays/limits.h"

#include <algorithm>
#include <iterator>

namespace offload::cpu {
namespace {

using namespace ir;
using enum Function;

// The limited index must be part of one dimension of the walk, and the others must not carry into it.
std::optional<Limit> limit_reached(const Walk& walk, const Limit& limit) {
  const Dims own = dense_strides(walk.shape);
  size_t d = 0;
  while (d < own.size() && own[d] * walk.shape[d] < limit.period) ++d;
  if (d == own.size() || limit.stride % own[d] != 0 || own[d] * walk.shape[d] % limit.period != 0) return std::nullopt;
  if (walk.strides[d] <= 0 || walk.offset < 0) return std::nullopt;
  const Limit reached{limit.stride / own[d] * walk.strides[d], limit.period / own[d] * walk.strides[d], limit.count};
  int64_t below = walk.offset % reached.period + reached.stride - walk.strides[d];
  for (size_t other = 0; other < own.size(); ++other) {
    if (walk.strides[other] < 0) return std::nullopt;
    if (other != d && walk.strides[other] % reached.period != 0) below += (walk.shape[other] - 1) * walk.strides[other];
  }
  return below < reached.stride ? std::optional(reached) : std::nullopt;
}

}  // namespace

Limits common_limits(const Limits& a, const Limits& b) {
  Limits common;
  std::ranges::set_intersection(a, b, std::inserter(common, common.end()));
  return common;
}

std::optional<Limit> limit_at(const Limits& limits, int64_t period) {
  const auto found = std::ranges::find(limits, period, &Limit::period);
  return found == limits.end() ? std::nullopt : std::optional(*found);
}

Limits limits_reached(const Walk& walk, const Limits& limits) {
  Limits reached;
  for (const Limit& limit : limits) {
    if (const std::optional<Limit> found = limit_reached(walk.coalesced(), limit)) reached.insert(*found);
  }
  return reached;
}

Limits limits_reaching(const Walk& walk, const Limits& limits) {
  const Walk merged = walk.coalesced();
  const Dims own = dense_strides(merged.shape);
  Limits reaching;
  for (const Limit& limit : limits) {
    for (size_t d = 0; d < own.size(); ++d) {
      const int64_t step = merged.strides[d];
      if (step <= 0 || limit.stride % step != 0) continue;
      const Limit candidate{limit.stride / step * own[d], limit.period / step * own[d], limit.count};
      if (limit_reached(merged, candidate) == limit) reaching.insert(candidate);
    }
  }
  return reaching;
}

ValueId steps_within(Builder& b, const Limit& limit, int64_t stride) {
  const ValueId count =
      b.apply(kMin, {b.apply(kMax, {limit.count, b.integer(1)}), b.integer(limit.period / limit.stride)});
  if (limit.stride % stride == 0) return b.apply(kMul, {count, b.integer(limit.stride / stride)});
  const ValueId rounded = b.apply(kAdd, {b.apply(kMul, {count, b.integer(limit.stride)}), b.integer(stride - 1)});
  return b.apply(kDiv, {rounded, b.integer(stride)});
}

ValueId emit_mask(Builder& b, const Limit& limit, const Dims& shape) {
  const int64_t size = limit.period / limit.stride;
  const ValueId along = b.apply(kLt, {b.add(Iota{{size}, 0}), limit.count});
  return b.reshape(b.add(Broadcast{{limit.stride, size, product(shape) / limit.period}, {1}}, {along}), shape);
}

std::optional<Limit> compared_limit(const Graph& graph, const Op& op) {
  if (!graph.defined_by(kLt, op.result()) || graph.type(op.result()).rank() != 1) return std::nullopt;
  const std::optional<ValueId> count = repeated_scalar(graph, op.operands[1]);
  const int64_t size = graph.type(op.result()).count();
  if (!count || graph.splat(*count) || size < 2 || !graph.defined_by<Iota>(op.operands[0])) return std::nullopt;
  return Limit{1, size, *count};
}

bool is_mask(const Graph& graph, ValueId tensor) {
  const Op* op = graph.definition(tensor);
  if (!op || graph.type(tensor).element != Element::kI1) return false;
  if (op->as<Reshape>() || op->as<Broadcast>()) return is_mask(graph, op->operands[0]);
  if (graph.defined_by(kAnd, tensor)) return is_mask(graph, op->operands[1]) && is_mask(graph, op->operands[0]);
  return compared_limit(graph, *op).has_value();
}

}  // namespace offload::cpu
