#include "core/targets/cpu/arrays/padding_analysis.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "core/ir/rules/scalars.h"
#include "core/kernels/list.h"
#include "core/transforms/finish_derivatives.h"

namespace offload::cpu {
namespace {

using namespace ir;
using enum Function;

Limits all_limits(Limits a, const Limits& b) {
  a.insert(b.begin(), b.end());
  return a;
}

// From a tensor of shape `from` to one of shape `to`, where dimension own[k] of the one is others[k] of the other.
Walk walk_between(const Dims& from, const Dims& own, const Dims& to, const Dims& others) {
  Walk walk{from, Dims(from.size())};
  const Dims strides = pick(dense_strides(to), others);
  for (size_t k = 0; k < own.size(); ++k) walk.strides[static_cast<size_t>(own[k])] = strides[k];
  return walk;
}

Walk walk_along(const Dims& dims, const Type& from, const Type& to) {
  return walk_between(from.shape, dims, to.shape, dims);
}

Walk walk_along_last(const Type& from, const Type& to) {
  return walk_between(from.shape, {from.rank() - 1}, to.shape, {to.rank() - 1});
}

// The op's walk through its first operand, if all its positions are known and are within that.
std::optional<Walk> fixed_walk(const Graph& graph, const Op& op) {
  std::optional<Walk> walk = op.as<Iota>() || op.as<DynamicSlice>() ? std::nullopt : walk_of(graph, op);
  if (!walk || !op.as<Load>()) return walk;
  const int64_t length = graph.type(op.operands[0]).count();
  walk->offset = graph.splat(op.operands[1]).value_or(-1);
  if (walk->offset < 0 || walk->offset >= length) return std::nullopt;
  int64_t last = walk->offset;
  for (size_t d = 0; d < walk->shape.size(); ++d) last += (walk->shape[d] - 1) * walk->strides[d];
  return last < length ? walk : std::nullopt;
}

// Whether the last dimension of an operand is a batch, of which each item gives only its own in the result.
bool keeps_batch(const Graph& graph, const Op& op, size_t operand) {
  if (const auto* call = op.as<CustomCall>()) {
    const kernels::Descriptor* kernel = kernels::find_kernel(call->target);
    return kernel && kernel->is_batched(operand) && !kernel->sums_batch;
  }
  if (op.as<Convolution>() || op.as<ConvolutionInput>()) return operand == 0;
  const auto is_outside = [&](const ReduceWindow& pooling) {
    return std::ssize(pooling.window.size) < graph.type(op.result()).rank();
  };
  if (const auto* pooling = op.as<ReduceWindow>()) return is_outside(*pooling);
  if (const auto* select = op.as<WindowSelect>()) return is_outside(select->forward);
  return op.as<WindowScatter>() && is_outside(op.as<WindowScatter>()->forward);
}

// That on the last dimension, as if there were no others.
std::optional<Limit> limit_on_last(const Limits& limits, const Type& type) {
  const Type last{type.element, {type.shape.back()}};
  return limit_at(limits_reached(walk_along_last(type, last), limits), last.count());
}

}  // namespace

bool has_masks(const Graph& graph) {
  return graph.any_op([&](const Op& op) { return op.as<Elementwise>() && compared_limit(graph, op); });
}

PaddingAnalysis::PaddingAnalysis(const Graph& graph) : graph_(graph) {
  if (!has_masks(graph)) return;
  info_.resize(graph.value_count());
  find_fillers(graph.main, 0);
  find_needs(graph.main);
}

const Limits& PaddingAnalysis::needed(ValueId tensor) const {
  static const Limits kEverything;
  if (info_.empty()) return kEverything;
  const std::optional<Limits>& found = info_[index(tensor)].needed;
  return found ? *found : kEverything;
}

Limits PaddingAnalysis::filled(ValueId tensor, int64_t bits) const {
  return !info_.empty() && info_[index(tensor)].filler == bits ? info_[index(tensor)].filled : Limits{};
}

Limits PaddingAnalysis::zeros(ValueId tensor) const {
  const Element element = graph_.type(tensor).element;
  return all_limits(filled(tensor, 0), is_float(element) ? filled(tensor, float_bits(element, -0.0)) : Limits{});
}

Limits PaddingAnalysis::traversed(const Op& op) const {
  if (info_.empty()) return {};
  if (op.is(Trait::kUpdatesPart)) return updated(op);
  const auto* reduce = op.as<Reduce>();
  if (!reduce) return needed(op.result());
  const int64_t neutral = identity(reduce->function, graph_.type(op.result()).element).value();
  return all_limits(needed_of(op, 0), folded(op, filled(op.operands[0], neutral)));
}

Limits PaddingAnalysis::folded(const Op& reduce, const Limits& limits) const {
  const Type& type = graph_.type(reduce.operands[0]);
  return common_limits(limits, limits_reached(walk_along(reduce.as<Reduce>()->dims, type, type), limits));
}

std::optional<Limit> PaddingAnalysis::depth(const Op& dot) const {
  const Type& right = graph_.type(dot.operands[1]);
  const Walk to_right = walk_between(graph_.type(dot.operands[0]).shape, {1}, right.shape, {0});
  const Limits both = common_limits(limits_reached(to_right, zeros(dot.operands[0])), zeros(dot.operands[1]));
  return limit_at(both, right.size(0));
}

std::optional<Limit> PaddingAnalysis::batch(const Op& call) const {
  const kernels::Descriptor* kernel = kernels::find_kernel(call.as<CustomCall>()->target);
  if (!kernel || !kernel->is_batched(0)) return std::nullopt;
  if (!kernel->sums_batch) return limit_on_last(needed(call.result()), graph_.type(call.result()));
  const auto items = [&](size_t i) { return limit_on_last(zeros(call.operands[i]), graph_.type(call.operands[i])); };
  return items(0) == items(1) ? items(0) : std::nullopt;
}

void PaddingAnalysis::find_fillers(const Region& region, int depth) {
  for (const ValueId parameter : region.parameters) info_[index(parameter)].depth = depth;
  for (const OpId id : region.ops) {
    const Op& op = graph_.op(id);
    for (const ValueId result : op.results) info_[index(result)].depth = depth;
    find_fillers(op.body, depth + 1);
    if (!has_body(op.kind) && graph_.type(op.result()).count() > 1) find_filler(op);
  }
}

void PaddingAnalysis::find_filler(const Op& op) {
  Info& own = info_[index(op.result())];
  const Values& in = op.operands;
  if (const std::optional<Limit> limit = compared_limit(graph_, op)) {
    own.filled = {*limit};
  } else if (const std::optional<Walk> walk = fixed_walk(graph_, op); walk || op.as<Reshape>()) {
    own.filler = info_[index(in[0])].filler;
    own.filled = walk ? limits_reaching(*walk, filled(in[0], own.filler)) : filled(in[0], own.filler);
  } else if (graph_.defined_by(kAnd, op.result())) {
    own.filled = all_limits(filled(in[0], 0), filled(in[1], 0));
  } else if (const Op* product = transforms::match_scale(graph_, op.result())) {
    own.filled = all_limits(zeros(product->operands[0]), zeros(product->operands[1]));
  } else if (op.as<MaskUnused>()) {
    own.filled = filled(in[0], 0);
  } else if (graph_.defined_by(kSelect, op.result())) {
    find_chosen_filler(op);
  } else if (op.as<Elementwise>()) {
    find_computed_filler(op);
  }
}

void PaddingAnalysis::find_chosen_filler(const Op& select) {
  Info& own = info_[index(select.result())];
  const Values& in = select.operands;
  const std::optional<int64_t> constant = graph_.splat(in[2]);
  own.filler = constant.value_or(info_[index(in[2])].filler);
  own.filled = all_limits(filled(in[0], 0), filled(in[1], own.filler));
  if (constant) return;
  const Limits& otherwise = info_[index(in[2])].filled;
  own.filled = graph_.splat(in[1]) == own.filler ? otherwise : common_limits(own.filled, otherwise);
}

// Only the functions that every target rounds alike are followed.
void PaddingAnalysis::find_computed_filler(const Op& op) {
  const Function function = op.as<Elementwise>()->function;
  if (function != kAdd && function != kSub && function != kMul && function != kNeg) return;
  std::vector<Scalar> fillers;
  std::optional<Limits> limits;
  for (const ValueId operand : op.operands) {
    const Info& info = info_[index(operand)];
    fillers.emplace_back(graph_.splat(operand).value_or(info.filler));
    if (!graph_.splat(operand)) limits = limits ? common_limits(*limits, info.filled) : info.filled;
  }
  if (!limits || limits->empty()) return;
  Info& own = info_[index(op.result())];
  own.filler = ir::apply(function, graph_.type(op.result()).element, fillers).value();
  own.filled = *std::move(limits);
}

void PaddingAnalysis::find_needs(const Region& region) {
  for (const ValueId yield : region.yields) need(yield, {});
  for (const OpId id : region.ops | std::views::reverse) {
    const Op& op = graph_.op(id);
    find_needs(op.body);
    for (size_t i = 0; i < op.operands.size(); ++i) {
      if (graph_.type(op.operands[i]).count() > 1) need(op.operands[i], needed_of(op, i));
    }
  }
}

Limits PaddingAnalysis::needed_of(const Op& op, size_t operand) const {
  const Limits& own = needed(op.result());
  const Values& in = op.operands;
  if (graph_.defined_by(kSelect, op.result()) && operand == 1) return all_limits(own, filled(in[0], 0));
  if (graph_.defined_by(kAnd, op.result()) && !is_mask(graph_, in[operand]) && is_mask(graph_, in[1 - operand])) {
    return all_limits(own, filled(in[1 - operand], 0));
  }
  if (op.as<Elementwise>() || op.as<Convert>() || op.as<Reshape>() || (op.as<Gather>() && operand == 1)) return own;
  if (op.as<Store>() || op.as<Scatter>() || op.as<ScatterReduce>()) {
    return operand == 0 ? own : operand == 2 ? updated(op) : Limits{};
  }
  if (op.as<Dot>()) return all_limits(needed_in_batch(op, operand), needed_in_terms(op, operand));
  if (own.empty()) return {};
  if (const std::optional<Walk> walk = fixed_walk(graph_, op)) return limits_reached(*walk, own);
  return needed_in_batch(op, operand);
}

// For the ops that share only some dimensions with an operand.
Limits PaddingAnalysis::needed_in_batch(const Op& op, size_t operand) const {
  const Limits& own = needed(op.result());
  const Type& result = graph_.type(op.result());
  const Type& type = graph_.type(op.operands[operand]);
  if (const auto* reduce = op.as<Reduce>()) {
    const Dims kept = other_dims(reduce->dims, type.rank());
    return limits_reached(walk_between(result.shape, sequence(0, result.rank()), type.shape, kept), own);
  }
  if (op.as<Dot>()) {
    const Dims shared = join({static_cast<int64_t>(operand)}, sequence(2, result.rank() - 2));
    return limits_reached(walk_along(shared, result, type), own);
  }
  if (const auto* mask = op.as<MaskUnused>()) {
    const Dims shared = sequence(mask->dims, result.rank() - mask->dims);
    return operand == 0 ? own : limits_reached(walk_along(shared, result, type), own);
  }
  return keeps_batch(graph_, op, operand) ? limits_reached(walk_along_last(result, type), own) : Limits{};
}

// For a Dot that is given its depth, as a multiple of a count.
Limits PaddingAnalysis::needed_in_terms(const Op& dot, size_t operand) const {
  if (dot.operands.size() == 2) return {};
  const Type terms{Element::kI1, {graph_.type(dot.operands[1]).size(0)}};
  Limit limit{1, terms.count(), dot.operands[2]};
  if (const Op* multiple = graph_.defined_by(kMul, limit.count)) {
    const int64_t factor = graph_.splat(multiple->operands[1]).value_or(0);
    if (factor > 0 && limit.period % factor == 0) limit = {factor, limit.period, multiple->operands[0]};
  }
  const Dims& shape = graph_.type(dot.operands[operand]).shape;
  return limits_reached(walk_between(terms.shape, {0}, shape, {operand == 0 ? 1 : 0}), {limit});
}

// Outside these, an update stores nothing.
Limits PaddingAnalysis::updated(const Op& op) const {
  if (op.as<DynamicUpdate>()) return {};
  return op.as<Store>() ? filled(op.operands[3], 0) : filled(op.operands[1], -1);
}

// A count from within a loop may differ in each of the iterations that use the tensor.
void PaddingAnalysis::need(ValueId tensor, Limits limits) {
  Info& own = info_[index(tensor)];
  std::erase_if(limits, [&](const Limit& limit) {
    return info_[index(limit.count)].depth > own.depth || graph_.type(tensor).count() % limit.period != 0;
  });
  own.needed = own.needed ? common_limits(*own.needed, limits) : std::move(limits);
}

}  // namespace offload::cpu
