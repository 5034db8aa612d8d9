#include "core/targets/cpu/arrays/views.h"

#include <algorithm>
#include <utility>

namespace offload::cpu {
namespace {

using namespace ir;
using enum Function;

// The quotient and the remainder. A position made of loop indices nearly always comes apart with no division.
std::pair<ValueId, ValueId> divide(Builder& b, ValueId position, int64_t divisor) {
  const Affine whole = b.facts().affine(position);
  Affine quotient;
  Affine rest{whole.constant, {}};
  for (const auto& [value, coefficient] : whole.terms) {
    coefficient % divisor == 0 ? quotient.terms[value] = coefficient / divisor : rest.terms[value] = coefficient;
  }
  if (const std::optional<Range> range = b.facts().bound(rest)) {
    quotient.constant = range->low / divisor - (range->low % divisor < 0 ? 1 : 0);
    rest = rest.plus({quotient.constant, {}}, -divisor);
    const std::optional<Range> left = b.facts().bound(rest);
    if (left && left->within({0, divisor - 1})) return {b.sum(quotient), b.sum(rest)};
  }
  return {b.apply(kUdiv, {position, b.integer(divisor)}), b.apply(kUrem, {position, b.integer(divisor)})};
}

}  // namespace

Walk Walk::coalesced() const {
  Walk merged{{}, {}, offset};
  for (size_t d = 0; d < shape.size(); ++d) {
    if (shape[d] == 1) continue;
    if (!merged.shape.empty() && strides[d] == merged.strides.back() * merged.shape.back()) {
      merged.shape.back() *= shape[d];
    } else {
      merged.shape.push_back(shape[d]), merged.strides.push_back(strides[d]);
    }
  }
  return merged;
}

ValueId Walk::position(Builder& b, ValueId at) const {
  const Walk walk = coalesced();
  Affine total{offset, {}};
  for (size_t d = 0; d < walk.shape.size(); ++d) {
    ValueId along = at;
    if (d + 1 < walk.shape.size()) std::tie(at, along) = divide(b, at, walk.shape[d]);
    total = total.plus(b.facts().affine(along), walk.strides[d]);
  }
  return b.sum(total);
}

std::optional<Walk> walk_of(const Graph& graph, const Op& op) {
  const Dims& shape = graph.type(op.result()).shape;
  const Dims source = op.operands.empty() ? Dims{} : dense_strides(graph.type(op.operands[0]).shape);
  Walk walk{shape, Dims(shape.size())};
  const auto stride = [&](int64_t d) -> int64_t& { return walk.strides[static_cast<size_t>(d)]; };
  if (const auto* iota = op.as<Iota>()) {
    stride(iota->dim) = 1;
  } else if (const auto* broadcast = op.as<Broadcast>()) {
    for (size_t k = 0; k < source.size(); ++k) {
      if (graph.type(op.operands[0]).shape[k] > 1) stride(broadcast->dims[k]) = source[k];
    }
  } else if (const auto* transpose = op.as<Transpose>()) {
    walk.strides = pick(source, transpose->order);
  } else if (const auto* reverse = op.as<Reverse>()) {
    walk.strides = source;
    for (const int64_t d : reverse->dims) {
      walk.offset += (shape[static_cast<size_t>(d)] - 1) * stride(d);
      stride(d) *= -1;
    }
  } else if (const auto* slice = op.as<Slice>()) {
    for (size_t d = 0; d < shape.size(); ++d) {
      walk.strides[d] = slice->step[d] * source[d];
      walk.offset += slice->start[d] * source[d];
    }
  } else if (op.as<DynamicSlice>()) {
    walk.strides = source;
  } else if (const auto* load = op.as<Load>()) {
    walk.strides = load->strides;
  } else {
    return std::nullopt;
  }
  return walk;
}

ValueId corner(Builder& b, const Dims& whole, const Dims& box, std::span<const ValueId> starts) {
  const Dims strides = dense_strides(whole);
  Affine total;
  for (size_t d = 0; d < whole.size(); ++d) {
    const ValueId start = b.apply(kMin, {b.apply(kMax, {starts[d], b.integer(0)}), b.integer(whole[d] - box[d])});
    total = total.plus(b.facts().affine(start), strides[d]);
  }
  return b.sum(total);
}

ValueId underlying(const Graph& graph, ValueId tensor) {
  while (const Op* op = graph.definition(tensor)) {
    const bool trims = graph.defined_by(kSelect, tensor) && graph.defined_by<Undefined>(op->operands[2]);
    if (!trims && !op->as<Reshape>() && !op->as<Barrier>()) break;
    const ValueId operand = op->operands[trims ? 1 : 0];
    if (graph.type(operand).rank() == 0 || graph.type(tensor).rank() == 0) break;
    tensor = operand;
  }
  return tensor;
}

}  // namespace offload::cpu
