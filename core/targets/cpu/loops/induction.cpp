#include "core/targets/cpu/loops/induction.h"

#include <algorithm>
#include <limits>

namespace offload::cpu {
namespace {

using namespace analysis;
using namespace ir;
using enum Function;

// More iterations than any loop lives to take.
constexpr int64_t kNever = int64_t{1} << 61;
constexpr int64_t kMostPace = int64_t{1} << 32;
constexpr int64_t kShortLoopBound = int64_t{1} << 31;

}  // namespace

Induction::Induction(const LoopAnalysis& analysis, const Op& loop) : analysis_(analysis), loop_(loop) {
  const Graph& graph = analysis.graph();
  for (const State& state : states_of(loop)) {
    if (graph.type(state.parameter) != Type{Element::kI64, {}}) continue;
    const Affine step = analysis.facts().affine(state.next).plus({0, {{state.parameter, 1}}}, -1);
    if (step.terms.empty()) steps_[state.parameter] = step.constant;
  }
  for (const auto& [flag, holds] : conjuncts(graph, loop.body.yields[0])) {
    if (!analysis.is_within(flag, loop)) {
      fixed_tests_.emplace_back(flag, holds);
    } else if (std::optional<Test> test = as_test(flag, holds)) {
      tests_.push_back(*std::move(test));
    } else {
      has_other_exits_ = true;
    }
  }
}

std::optional<int64_t> Induction::pace(const Affine& form) const {
  Affine total;
  for (const auto& [value, coefficient] : form.terms) {
    if (steps_.contains(value)) {
      total = total.plus({steps_.at(value), {}}, coefficient);
    } else if (analysis_.is_within(value, loop_)) {
      return std::nullopt;
    }
  }
  return Range{total.constant, total.constant}.within({-kMostPace, kMostPace}) ? std::optional(total.constant)
                                                                               : std::nullopt;
}

// An inequality is turned so that it holds, with the lesser on the left.
std::optional<Induction::Test> Induction::as_test(ValueId flag, bool holds) const {
  const Op* op = analysis_.graph().defined_by<Elementwise>(flag);
  if (!op || analysis_.graph().type(op->operands[0]).element != Element::kI64) return std::nullopt;
  Function function = op->as<Elementwise>()->function;
  ValueId left = op->operands[0];
  ValueId right = op->operands[1];
  if (function != kEq && !holds) {
    std::swap(left, right);
    function = function == kLt ? kLe : function == kLe ? kLt : function == kUlt ? kUle : kUlt;
  }
  const IntegerFacts& facts = analysis_.facts();
  const std::optional<int64_t> left_pace = pace(facts.affine(left));
  const std::optional<int64_t> right_pace = pace(facts.affine(right));
  if (!left_pace || !right_pace || (left_pace == 0) == (right_pace == 0)) return std::nullopt;
  const Test test{function, holds, facts.affine(left), facts.affine(right), *left_pace - *right_pace};
  if (function == kEq) return holds ? std::nullopt : std::optional(test);
  const Range limit = facts.range(left_pace == 0 ? left : right);
  if (function == kUlt || function == kUle)
    return right_pace == 0 && limit.within({0, kNever}) ? std::optional(test) : std::nullopt;
  // A longer step could wrap around instead of passing the limit.
  return test.pace == 1 || (test.pace > 1 && limit.within({-kNever, kNever})) ? std::optional(test) : std::nullopt;
}

bool Induction::is_bounded_within(const Op& outer) const {
  const int64_t promised = loop_.as<While>()->most_iterations;
  const auto is_fixed = [&](const Affine& form) {
    return std::ranges::none_of(form.terms, [&](const auto& term) {
      return analysis_.is_within(steps_.contains(term.first) ? initial_value(loop_, term.first) : term.first, outer);
    });
  };
  return (promised > 0 && promised < kShortLoopBound) || std::ranges::any_of(tests_, [&](const Test& test) {
           const bool is_bounds_check = test.function == kUlt && test.right.terms.empty();
           return is_bounds_check || (is_fixed(test.left) && is_fixed(test.right));
         });
}

ValueId Induction::emit(Builder& b, const Affine& form, const Lookup& lookup) {
  Affine total{form.constant, {}};
  for (const auto& [value, coefficient] : form.terms) total = total.plus(b.facts().affine(lookup(value)), coefficient);
  return b.sum(total);
}

// In how many iterations in a row the test passes, as an unsigned number.
ValueId Induction::emit_passes(Builder& b, const Test& test, const Lookup& lookup) {
  const ValueId left = emit(b, test.left, lookup);
  const ValueId right = emit(b, test.right, lookup);
  const ValueId pace = b.integer(std::abs(test.pace));
  const ValueId never = b.integer(kNever);
  if (test.function == kEq) {
    const ValueId gap = test.pace > 0 ? b.apply(kSub, {right, left}) : b.apply(kSub, {left, right});
    const ValueId arrives = b.apply(kEq, {b.apply(kUrem, {gap, pace}), b.integer(0)});
    return b.select(arrives, b.apply(kUdiv, {gap, pace}), never);
  }
  // An unsigned number that goes down passes until it goes below zero.
  const bool is_strict = test.function == kLt || test.function == kUlt;
  const ValueId room =
      test.pace < 0 ? left : b.apply(kSub, {b.apply(kSub, {right, left}), b.integer(is_strict ? 1 : 0)});
  const ValueId passes = b.apply(kAdd, {b.apply(kUmin, {b.apply(kUdiv, {room, pace}), never}), b.integer(1)});
  ValueId count = b.select(b.apply(test.function, {left, right}), passes, b.integer(0));
  if (test.function != kLe) return count;
  const ValueId always = b.apply(kOr, {b.apply(kEq, {right, b.integer(std::numeric_limits<int64_t>::max())}),
                                       b.apply(kEq, {left, b.integer(std::numeric_limits<int64_t>::min())})});
  return b.select(always, never, count);
}

ValueId Induction::emit_count(Builder& b, const Lookup& lookup) const {
  const int64_t promised = loop_.as<While>()->most_iterations;
  ValueId passes = b.integer(promised > 0 ? promised - 1 : kNever);
  const ValueId most = passes;
  for (const Test& test : tests_) passes = b.apply(kUmin, {passes, emit_passes(b, test, lookup)});
  for (const auto& [flag, holds] : fixed_tests_) {
    passes = b.select(holds ? lookup(flag) : b.apply(kNot, {lookup(flag)}), passes, b.integer(0));
  }
  // This changes nothing, but shows the range.
  return b.apply(kAdd, {b.apply(kMin, {b.apply(kMax, {passes, b.integer(0)}), most}), b.integer(1)});
}

}  // namespace offload::cpu
