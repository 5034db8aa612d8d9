#include "core/targets/cpu/arrays/inlining.h"

#include <algorithm>
#include <ranges>

#include "core/targets/cpu/arrays/elements.h"
#include "core/targets/cpu/arrays/products.h"
#include "core/targets/cpu/arrays/views.h"

namespace offload::cpu {
namespace {

using namespace ir;
using enum Reading;

constexpr int kMostPatternOps = 12;
// These bound the recursion through inlined ops.
constexpr int kMostDepth = 128;
constexpr int kMostSearched = 256;

// Whether the load has just the elements that the store replaces.
bool is_alike(const Graph& graph, const Op& load, const Op& store) {
  return load.as<Load>() && store.as<Store>() && load.operands[1] == store.operands[1] &&
         load.as<Load>()->strides == store.as<Store>()->strides &&
         load.as<Load>()->shape == graph.type(store.operands[2]).shape;
}

// Whether it is a run of another vector's elements, any of which is as easily found there.
bool is_window(const Graph& graph, ValueId tensor) {
  const Op* load = graph.defined_by<Load>(underlying(graph, tensor));
  return load && !graph.splat(load->operands[1]) && walk_of(graph, *load)->coalesced().strides == Dims{1};
}

bool is_cheap(const Graph& graph, const Op& op) {
  if (!op.as<Elementwise>() && !op.as<Convert>()) return op.is(Trait::kCopies) || op.as<Iota>();
  const bool is_of_floats = op.as<Elementwise>() && is_float(graph.type(op.operands[0]).element);
  const auto divides = [&](Function function) { return graph.defined_by(function, op.result()) != nullptr; };
  return !is_of_floats && !divides(Function::kDiv) && !divides(Function::kRem);
}

// Doing one of these again costs less than storing its result.
bool is_trivial(const Graph& graph, const Op& op) {
  const auto applies = [&](Function function) { return graph.defined_by(function, op.result()) != nullptr; };
  return applies(Function::kNeg) || applies(Function::kNot) || (applies(Function::kEq) && graph.splat(op.operands[1]));
}

}  // namespace

Reading reading(const Graph& graph, const Op& op, size_t operand) {
  const Type& type = graph.type(op.operands[operand]);
  const Type& result = graph.type(op.result());
  if (op.as<Bitcast>()) return type.count() == result.count() ? kAlike : type.count() > result.count() ? kOnce : kMany;
  if (op.as<Elementwise>() || op.as<Convert>() || op.as<Reshape>() || op.as<Barrier>()) return kAlike;
  if (op.as<Gather>() && operand == 1) return kAlike;
  if (op.as<Gather>() || (op.as<Load>() && !graph.splat(op.operands[1]))) {
    return is_window(graph, op.operands[operand]) ? kMany : kInMemory;
  }
  if (const std::optional<Walk> walk = walk_of(graph, op)) return walk->repeats() ? kMany : kOnce;
  if (op.is(Trait::kUpdatesPart)) return operand == 0 ? kReplaces : kOnce;
  if (op.as<Reduce>() || op.as<Concatenate>()) return kOnce;
  if (op.as<CumulativeSum>()) return kMany;
  if (op.as<Dot>()) return product_reading(graph, op, operand);
  return op.as<While>() || (op.as<If>() && operand <= op.results.size()) ? kReplaces : kInMemory;
}

Inlining::Inlining(const Graph& graph) : graph_(graph), info_(graph.value_count()) {
  survey(graph.main);
  decide(graph.main);
}

void Inlining::survey(const Region& region) {
  for (const ValueId parameter : region.parameters) of(parameter).region = &region;
  for (const OpId id : region.ops) {
    const Op& op = graph_.op(id);
    const int time = times_[&op] = static_cast<int>(times_.size());
    for (const ValueId result : op.results) of(result).region = &region;
    std::optional<int> ops;
    const auto is_uniform = [&](ValueId operand) { return of(underlying(graph_, operand)).is_uniform; };
    const bool is_spread = repeated_scalar(graph_, op.result()).has_value();
    of(op.result()).is_uniform =
        is_spread || (op.is(Trait::kPointwise) && std::ranges::all_of(op.operands, is_uniform));
    if (has_elements(op) && (is_cheap(graph_, op) || of(op.result()).is_uniform)) ops = op.is(Trait::kCopies) ? 0 : 1;
    for (size_t i = 0; i < op.operands.size(); ++i) {
      if (graph_.type(op.operands[i]).rank() == 0) continue;
      Info& operand = of(underlying(graph_, op.operands[i]));
      if (reading(graph_, op, i) == kReplaces) operand.replaced_at.push_back(time);
      ops = ops && operand.pattern_ops ? std::optional(*ops + *operand.pattern_ops) : std::nullopt;
    }
    if (ops && *ops <= kMostPatternOps) of(op.result()).pattern_ops = ops;
    survey(op.body);
  }
}

void Inlining::decide(const Region& region) {
  for (const ValueId yield : region.yields) of(underlying(graph_, yield)).is_wanted_in_memory = true;
  for (const OpId id : region.ops | std::views::reverse) {
    decide(graph_.op(id).body);
    decide(graph_.op(id), region);
  }
}

void Inlining::decide(const Op& op, const Region& region) {
  if (underlying(graph_, op.result()) != op.result()) return;
  Info& own = of(op.result());
  own.is_inlined = graph_.type(op.result()).rank() > 0 && may_inline(op);
  for (size_t i = 0; i < (op.as<Barrier>() ? 1 : op.operands.size()); ++i) {
    const ValueId value = underlying(graph_, op.operands[i]);
    if (graph_.type(value).rank() == 0) continue;
    Info& operand = of(value);
    const Reading how = reading(graph_, op, i);
    // A pattern is made afresh for each op that would replace it, or would load from it here and there.
    if (operand.pattern_ops && (how == kReplaces || has_elements(op))) continue;
    int budget = kMostSearched;
    operand.is_wanted_in_memory |=
        how == kInMemory || how == kReplaces || (op.is(Trait::kUpdatesPart) && reads_target(op, value, budget));
    const Frame frame = how == kAlike && own.is_inlined && own.frame ? *own.frame : Frame{&op};
    operand.is_repeated |= how == kMany || (own.is_inlined && own.is_repeated) || operand.region != &region ||
                           operand.frame.value_or(frame) != frame;
    operand.frame = frame;
    operand.depth = std::max(operand.depth, own.is_inlined ? own.depth + 1 : 0);
    operand.until = std::max(operand.until, own.is_inlined ? own.until : times_.at(&op));
  }
}

bool Inlining::may_inline(const Op& op) const {
  const Info& own = info_[index(op.result())];
  if (!has_elements(op) || own.is_wanted_in_memory) return false;
  if (own.pattern_ops) return true;
  return own.depth < kMostDepth && (!own.is_repeated || walk_of(graph_, op) || is_trivial(graph_, op)) &&
         !is_overtaken(op);
}

// Whether a vector that the op reads is replaced before the op's elements are wanted.
bool Inlining::is_overtaken(const Op& op) const {
  const Info& own = info_[index(op.result())];
  const auto is_between = [&](int time) {
    if (time == own.until && !own.is_repeated && is_alike(graph_, op, *own.frame->op)) {
      return times_.at(own.frame->op) != time;
    }
    return times_.at(&op) < time && time <= own.until;
  };
  return std::ranges::any_of(op.operands, [&](ValueId operand) {
    return std::ranges::any_of(info_[index(underlying(graph_, operand))].replaced_at, is_between);
  });
}

// Whether the new values of an update depend on other elements of its vector. They are then stored first, which is
// better than storing each thing that they read.
bool Inlining::reads_target(const Op& update, ValueId value, int& budget) const {
  const ValueId target = underlying(graph_, update.operands[0]);
  const Op* op = graph_.definition(underlying(graph_, value));
  if (!op || value < target || !has_elements(*op) || graph_.type(value).rank() == 0 || budget-- <= 0) return false;
  return std::ranges::any_of(op->operands, [&](ValueId operand) {
    if (underlying(graph_, operand) == target) return !is_pattern(target) && !is_alike(graph_, *op, update);
    return reads_target(update, operand, budget);
  });
}

}  // namespace offload::cpu
