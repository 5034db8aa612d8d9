#include "core/transforms/loops/simplify_loops.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/analysis/counters.h"
#include "core/ir/rewriter.h"

namespace offload::transforms {
namespace {

using namespace analysis;
using namespace ir;

class LoopSimplifier : public Rewriter {
 public:
  explicit LoopSimplifier(const Graph& graph) : Rewriter(graph), uses_(graph.count_uses()) {}

 private:
  void rewrite(const Op& op) override {
    if (is_signed_test(op)) return bind(op.result(), b_.apply(Function::kLt, lookup(op.operands)));
    if (!op.as<While>()) return copy(op);
    const Counters counters = find_counters(source(), op, [&](ValueId old) { return b_.facts().range(lookup(old)); });

    b_.open();
    std::map<std::pair<ValueId, ValueId>, size_t> slots;  // by first and next value
    std::vector<size_t> slot_of;
    Values operands;
    Values yields;
    for (size_t i = 0; i < op.operands.size(); ++i) {
      const auto [slot, is_new] = slots.try_emplace({op.operands[i], op.body.yields[i]}, slots.size());
      if (is_new) {
        operands.push_back(lookup(op.operands[i]));
        yields.push_back(op.body.yields[i]);
        b_.parameter(source().type(op.operands[i]));
      }
      slot_of.push_back(slot->second);
      bind(op.body.parameters[i], b_.innermost().parameters[slot->second]);
    }
    for (const auto& [parameter, range] : counters.ranges) b_.assume(lookup(parameter), range);
    share_counter(op, counters);
    for (size_t i = 0; i < op.operands.size(); ++i) recompute(op, counters, i);
    note_limits(op);
    rewrite_ops(op.body);
    yields = lookup(yields);

    While kind = *op.as<While>();
    if (counters.test) {
      const bool has_one_exit = without_negation(yields[0]) == without_negation(lookup(*counters.test));
      kind.most_iterations = counters.most_iterations;
      kind.is_counted = has_one_exit || (kind.is_counted && counters.limit_test);
    }
    kind.is_counted &= kind.most_iterations > 0;
    Values results = b_.close(kind, operands, yields);
    // This is how a way out that can no longer be taken becomes known to the code after the loop.
    for (size_t i = 1; i < results.size(); ++i) {
      const bool is_stop = yields[i] != yields[0] && without_negation(yields[i]) == without_negation(yields[0]);
      const ValueId last = is_stop ? b_.boolean(true) : yields[i];
      if (b_.type(last).rank() == 0 && b_.depth(last) <= b_.depth())
        results[i] = b_.select(operands[0], last, operands[i]);
    }
    for (size_t i = 0; i < op.results.size(); ++i) bind(op.results[i], results[slot_of[i]]);
    share_results(op);
  }

  // A variable that is set in the loop and read after it is often a second state for an accumulator.
  void share_results(const Op& loop) {
    const std::vector<State> states = states_of(loop);
    const auto is_read = [&](const State& state) { return uses_[index(state.parameter)] > 0; };
    for (const State& state : std::span(states).subspan(1)) {
      if (is_read(state) || source().type(state.result).rank() > 0) continue;
      const auto twin =
          std::ranges::find_if(states, [&](const State& other) { return other.next == state.next && is_read(other); });
      if (twin != states.end())
        bind(state.result, b_.select(lookup(loop.operands[0]), lookup(twin->result), lookup(state.first)));
    }
  }

  // Iterators such as `zip` and `enumerate` have counters that move in step. One does for all.
  void share_counter(const Op& loop, const Counters& counters) {
    const auto first_of = [&](ValueId counter) { return lookup(initial_value(loop, counter)); };
    for (const auto& [counter, step] : counters.steps) {
      if (!counters.test || counter == counters.tested || step != counters.steps.at(counters.tested)) continue;
      const auto lead = b_.facts().combine(Function::kSub, {first_of(counter), first_of(counters.tested)});
      if (lead && lead->terms.empty()) bind(counter, plus(counters.tested, lead->constant));
    }
  }

  // `for v in x` finds each index and element in the iteration before the one that uses it, and so seems to link the
  // iterations. The body finds them again instead.
  void recompute(const Op& loop, const Counters& counters, size_t state) {
    const ValueId parameter = loop.body.parameters[state];
    if (counters.steps.contains(parameter)) return;
    const Op* first = source().defined_by<Load>(loop.operands[state]);
    const Op* next = source().defined_by<Load>(loop.body.yields[state]);
    if (first && next && first->kind == next->kind && first->operands[0] == next->operands[0]) {
      const std::optional<ValueId> offset = an_iteration_ago(loop, counters, first->operands[1], next->operands[1]);
      if (offset) bind(parameter, b_.add(first->kind, {lookup(first->operands[0]), *offset}));
    } else if (const auto index = an_iteration_ago(loop, counters, loop.operands[state], loop.body.yields[state])) {
      bind(parameter, *index);
    }
  }

  // What `next` was in the iteration before, if it follows a counter and would have been `first` before the first
  // iteration.
  std::optional<ValueId> an_iteration_ago(const Op& loop, const Counters& counters, ValueId first, ValueId next) {
    for (const auto& [counter, step] : counters.steps) {
      const std::optional<int64_t> offset = offset_from(source(), counter, next);
      if (offset &&
          b_.facts().decide(Function::kEq, plus(initial_value(loop, counter), *offset - step), lookup(first)) == true) {
        return plus(counter, *offset - step);
      }
    }
    return std::nullopt;
  }

  ValueId plus(ValueId old, int64_t k) { return b_.apply(Function::kAdd, {lookup(old), b_.integer(k)}); }

  // An unsigned comparison is taken for a bounds check. It is the loop's limit if nothing else ends the loop, as in
  // `for v in x`, or if it only repeats a signed one.
  void note_limits(const Op& loop) {
    const auto tests = conjuncts(source(), loop.body.yields[0]);
    for (const auto& [test, holds] : tests) {
      const Op* check = holds ? source().defined_by(Function::kUlt, test) : nullptr;
      const auto is_repeated = [&](const std::pair<ValueId, bool>& other) {
        const Op* order = source().defined_by(Function::kLt, other.first);
        return order && order->operands == check->operands;
      };
      if (check && (tests.size() == 1 || std::ranges::any_of(tests, is_repeated))) limits_.insert(check);
    }
  }

  bool is_signed_test(const Op& op) {
    const auto is_natural = [&](ValueId x) { return b_.facts().range(lookup(x)).low >= 0; };
    return limits_.contains(&op) && std::ranges::all_of(op.operands, is_natural);
  }

  ValueId without_negation(ValueId x) const {
    const Op* negation = b_.graph().defined_by(Function::kNot, x);
    return negation ? negation->operands[0] : x;
  }

  Builder& b_ = builder();
  const std::vector<int> uses_;
  std::set<const Op*> limits_;
};

}  // namespace

// Tests that become one in the first round are seen to be the limit in the second.
Graph simplify_loops(const Graph& graph) { return LoopSimplifier(LoopSimplifier(graph).run()).run(); }

}  // namespace offload::transforms
