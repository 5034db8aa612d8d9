#include "core/targets/cpu/loops/parallelize_loops.h"

#include <algorithm>
#include <set>

#include "core/targets/cpu/loops/dependences.h"
#include "core/targets/cpu/loops/induction.h"

namespace offload::cpu {
namespace {

using namespace analysis;
using namespace ir;
using enum Function;

constexpr size_t kMostChecks = 8;
// Each pair of accesses is compared.
constexpr size_t kMostAccesses = 256;

struct Plan {
  Induction induction;
  std::vector<State> states = {};  // but for the flag and the counters
  For kind = {};
  // Pairs of accesses that move at one pace: how far apart they are, and that pace.
  std::set<std::pair<Affine, int64_t>> checks = {};
};

class Planner {
 public:
  Planner(const LoopAnalysis& analysis, const Op& loop) : analysis_(analysis), loop_(loop), plan_{Induction(analysis, loop)} {}

  std::optional<Plan> run() && {
    if (!plan_.induction.is_counted()) return std::nullopt;
    for (const State& state : states_of(loop_)) {
      if (state.result == loop_.result() || plan_.induction.steps().contains(state.parameter)) continue;
      std::optional<Function> fold;
      if (analysis_.graph().type(state.result).rank() > 0) {
        if (!is_independent(state)) return std::nullopt;
      } else if (!analysis_.uses().of(state.parameter).empty()) {
        fold = find_fold(analysis_, state);
        if (!fold) return std::nullopt;
      }
      plan_.states.push_back(state);
      plan_.kind.folds.push_back(fold ? static_cast<int64_t>(*fold) : For::kNoFold);
    }
    const auto has_loop = [&](OpId id) { return has_body(analysis_.graph().op(id).kind); };
    const bool may_check = plan_.checks.size() <= kMostChecks && std::ranges::none_of(loop_.body.ops, has_loop);
    return !plan_.states.empty() && (plan_.checks.empty() || may_check) ? std::optional(std::move(plan_)) : std::nullopt;
  }

 private:
  bool is_independent(const State& state) {
    const std::optional<std::vector<Access>> accesses = find_nested_accesses(analysis_, state);
    if (!accesses || accesses->size() > kMostAccesses) return false;
    for (const Access& store : *accesses) {
      for (const Access& other : *accesses) {
        if (store.is_store() && may_meet_across_iterations(analysis_, loop_, store, other) && !add_check(store, other)) return false;
      }
    }
    return true;
  }

  bool add_check(const Access& a, const Access& b) {
    const Affine first = analysis_.facts().affine(a.offset());
    const Affine second = analysis_.facts().affine(b.offset());
    const std::optional<int64_t> pace = plan_.induction.pace(first);
    if (!pace || pace == 0 || pace != plan_.induction.pace(second)) return false;
    const Affine distance = first.plus(second, -1);
    if (!distance.terms.empty()) plan_.checks.emplace(distance, std::abs(*pace));
    return !distance.terms.empty() || distance.constant == 0;
  }

  const LoopAnalysis& analysis_;
  const Op& loop_;
  Plan plan_;
};

class Parallelizer : public LoopRewriter {
 public:
  using LoopRewriter::LoopRewriter;

 private:
  void rewrite(const Op& op) override {
    if (!op.as<While>()) return copy(op);
    const std::optional<Plan> plan = Planner(analysis(), op).run();
    plan ? parallelize(op, *plan) : copy_loop(op, lookup(op.operands));
  }

  void parallelize(const Op& loop, const Plan& plan) {
    const std::map<ValueId, int64_t>& steps = plan.induction.steps();
    const auto at_first = [&](ValueId old) { return lookup(steps.contains(old) ? initial_value(loop, old) : old); };
    const ValueId planned = plan.induction.emit_count(b_, at_first);
    ValueId is_safe = b_.boolean(true);
    for (const auto& [distance, pace] : plan.checks) {
      is_safe = b_.apply(kAnd, {is_safe, never_meet(Induction::emit(b_, distance, at_first), pace, planned)});
    }
    const ValueId count = b_.select(b_.apply(kAnd, {lookup(loop.operands[0]), is_safe}), planned, b_.integer(0));

    // Where the index can be the counter itself, it keeps that one's range.
    const Counters& counters = analysis().counters(loop);
    const bool is_counter = counters.test && counters.steps.at(counters.tested) == 1;
    const ValueId begin = is_counter ? at_first(counters.tested) : b_.integer(0);
    ValueId end = b_.apply(kAdd, {begin, count});
    if (is_counter) end = b_.apply(kMin, {end, b_.integer(counters.ranges.at(counters.tested).high + 1)});
    const auto counter_after = [&](ValueId counter, ValueId iterations) {
      return b_.sum(b_.facts().affine(at_first(counter)).plus(b_.facts().affine(iterations), steps.at(counter)));
    };

    Values first;
    for (const State& state : plan.states) first.push_back(lookup(state.first));
    const Values last = b_.for_each(begin, end, first, plan.kind, [&](ValueId i, Values state) {
      bind(loop.body.parameters[0], b_.boolean(true));
      for (const auto& [counter, step] : steps) bind(counter, counter_after(counter, b_.apply(kSub, {i, begin})));
      for (size_t k = 0; k < state.size(); ++k) bind(plan.states[k].parameter, state[k]);
      rewrite_ops(loop.body);
      for (size_t k = 0; k < state.size(); ++k) state[k] = lookup(plan.states[k].next);
      return state;
    });
    for (size_t k = 0; k < last.size(); ++k) bind(plan.states[k].result, last[k]);
    for (const State& state : states_of(loop)) {
      if (steps.contains(state.parameter)) bind(state.result, counter_after(state.parameter, count));
    }
    bind(loop.result(), b_.apply(kAnd, {lookup(loop.operands[0]), b_.apply(kNot, {is_safe})}));
    if (plan.checks.empty()) return;
    Values rest = lookup(loop.results);
    for (size_t k = 0; k < rest.size(); ++k) {
      if (steps.contains(loop.body.parameters[k])) rest[k] = lookup(loop.operands[k]);
    }
    const Values parallel = lookup(loop.results);
    copy_loop(loop, rest);
    for (size_t k = 0; k < rest.size(); ++k) {
      if (rest[k] != parallel[k]) bind(loop.results[k], b_.select(is_safe, parallel[k], lookup(loop.results[k])));
    }
  }

  // Whether two accesses so far apart have no position in common but in the same iteration.
  ValueId never_meet(ValueId distance, int64_t pace, ValueId count) {
    const ValueId gap = b_.apply(kMax, {distance, b_.apply(kNeg, {distance})});
    const ValueId lead = b_.apply(kUdiv, {gap, b_.integer(pace)});
    const ValueId is_between = b_.apply(kUlt, {b_.integer(0), b_.apply(kUrem, {gap, b_.integer(pace)})});
    return b_.apply(kOr, {b_.apply(kOr, {b_.apply(kEq, {gap, b_.integer(0)}), b_.apply(kUle, {count, lead})}), is_between});
  }

  Builder& b_ = builder();
};

}  // namespace

Graph parallelize_loops(const Graph& graph) {
  const LoopAnalysis analysis(graph);
  return Parallelizer(analysis).run();
}

}  // namespace offload::cpu
