#include "core/targets/cpu/loops/distribution_plan.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "core/targets/cpu/loops/cycles.h"

namespace offload::cpu {
namespace {

using namespace analysis;
using namespace ir;

// In cycles for each iteration.
constexpr double kCostOfStoring = 1;
constexpr double kLeastGain = 3;
constexpr double kWorthThreads = 12;

// The share of an op's time that lanes save.
constexpr double kSaving = 0.8;
// The share of an iteration's time that is worth saving.
constexpr double kLeastShare = 0.15;

// In iterations. A block of cheap ones stays in the first cache, and one of costly ones has enough for each thread.
constexpr int64_t kShortBlock = 512;
constexpr int64_t kLongBlock = 32768;
constexpr int64_t kSearchBlock = 1 << 20;
constexpr int64_t kEagerBlock = 5;
constexpr int64_t kLeastIterations = 24;
constexpr double kShortLoop = 1 << 30;

class Planner {
 public:
  Planner(const LoopAnalysis& analysis, const Op& loop)
      : analysis_(analysis), graph_(analysis.graph()), loop_(loop), plan_{Induction(analysis, loop)} {}

  std::optional<DistributionPlan> run() && {
    const int64_t most = loop_.as<While>()->most_iterations;
    if (plan_.induction.steps().empty() || (most > 0 && most < kLeastIterations && !is_eager())) return std::nullopt;
    for (const auto& [counter, step] : plan_.induction.steps()) costs_[counter] = 0;
    find_early_loads();
    for (const OpId id : loop_.body.ops) consider(id);
    plan_.knows_flag = is_ready(loop_.body.yields[0]);
    if (plan_.knows_flag && !plan_.induction.is_counted())
      plan_.rest = find_independence(analysis_, loop_, plan_.induction);
    if (plan_.rest && !plan_.rest->distances.empty()) plan_.rest.reset();

    if (plan_.rest) keep_only_checks();
    const double gain = choose_stored();
    if (is_eager()) return plan_.block = kEagerBlock, std::move(plan_);
    // A loop with no bound may well be short, and a block costs as much as many cheap iterations.
    if (gain < (most > 0 && plan_.rest ? 0 : kLeastGain)) return std::nullopt;
    // Beside an inner loop it is little, and much of it may be for iterations that skip that loop.
    const double each = total_cycles(analysis_, loop_) / likely_iterations(analysis_, loop_);
    if (!plan_.rest && gain < kLeastShare * each) return std::nullopt;
    const bool only_searches = plan_.rest && plan_.rest->states.empty();
    plan_.block = only_searches ? kSearchBlock : gain > kWorthThreads || plan_.rest ? kLongBlock : kShortBlock;
    if (most > 0) plan_.block = std::min(plan_.block, most);
    return std::move(plan_);
  }

 private:
  bool is_ready(ValueId value) const { return costs_.contains(value) || analysis_.owner(value) != &loop_; }

  // Those of the loop's own vectors that no other iteration's store can reach.
  void find_early_loads() {
    for (const State& state : states_of(loop_)) {
      const auto accesses =
          graph_.type(state.result).rank() > 0 ? find_nested_accesses(analysis_, state) : std::nullopt;
      if (!accesses) continue;
      for (const Access& load : *accesses) {
        const auto reaches = [&](const Access& store) {
          return store.is_store() && may_meet_across_iterations(analysis_, loop_, store, load);
        };
        const bool is_first = !load.is_store() && load.op->operands[0] == state.parameter;
        if (is_first && std::ranges::none_of(*accesses, reaches)) early_loads_.insert(load.op);
      }
    }
  }

  void consider(OpId id) {
    const Op& op = graph_.op(id);
    double before = 0;
    if (!is_independent(op, before)) return;
    for (const ValueId result : op.results) costs_[result] = before + saving(op);
    plan_.ahead.insert(id);
    if (!is_bounded(op)) plan_.unbounded.insert(&op);
  }

  bool is_bounded(const Op& op) const {
    if (!is_loop(op) || plan_.induction.is_counted()) return true;
    return op.as<For>() ? most_iterations(analysis_, op) < kShortLoop
                        : Induction(analysis_, op).is_bounded_within(loop_);
  }

  // Also finds the most that an operand costs.
  bool is_independent(const Op& op, double& before) const {
    const auto is_scalar = [&](ValueId result) { return graph_.type(result).rank() == 0; };
    if (op.is(Trait::kForeign) || !std::ranges::all_of(op.results, is_scalar)) return false;
    if (!is_bounded(op) && (op.as<For>() || analysis_.owner(op.result()) != &loop_)) return false;
    const auto can_have = [&](ValueId used) {
      if (costs_.contains(used)) before = std::max(before, costs_.at(used));
      return is_ready(used);
    };
    return std::ranges::all_of(std::span(op.operands).subspan(early_loads_.contains(&op) ? 1 : 0), can_have) &&
           std::ranges::all_of(op.body.yields, can_have) &&
           std::ranges::all_of(op.body.ops, [&](OpId id) { return is_independent(graph_.op(id), before); });
  }

  // Counting and loading are much the same either way. So are the checks of a loop that may well be short.
  double saving(const Op& op) const {
    const bool is_index = graph_.type(op.result()) == Type{Element::kI64, {}} && !has_body(op.kind) &&
                          plan_.induction.pace(analysis_.facts().affine(op.result()));
    const bool is_check = graph_.type(op.result()).element == Element::kI1 && !has_body(op.kind) && !plan_.rest &&
                          loop_.as<While>()->most_iterations == 0;
    if (is_index || is_check || op.as<Load>() || !has_vector_form(graph_, op)) return 0;
    return kSaving * total_cycles(analysis_, op);
  }

  // Returns the cycles that each iteration gains.
  double choose_stored() {
    std::set<ValueId> needed;
    for (const State& state : states_of(loop_)) {
      const bool is_read = graph_.type(state.result).rank() > 0 || !analysis_.uses().of(state.parameter).empty();
      const bool is_peeled = plan_.knows_flag && (state.result == loop_.result() || !plan_.induction.is_counted());
      if (is_read || !is_peeled) needed.insert(state.next);
    }
    double gain = 0;
    for (const OpId id : loop_.body.ops | std::views::reverse) {
      const Op& op = graph_.op(id);
      bool stays = false;
      for (const ValueId result : op.results) {
        if (!needed.contains(result)) continue;
        const bool is_stored =
            plan_.ahead.contains(id) && costs_.at(result) > (plan_.rest ? kWorthThreads : kCostOfStoring);
        if (is_stored) plan_.stored.push_back(result), gain -= plan_.rest ? 0 : kCostOfStoring;
        stays |= !is_stored;
      }
      if (stays) graph_.for_each_use(op, [&](ValueId used) { needed.insert(used); });
      if (plan_.rest || (!stays && plan_.ahead.contains(id))) gain += saving(op);
    }
    return gain;
  }

  // If the rest is a For too, only what the flag needs is worth doing ahead.
  void keep_only_checks() {
    std::set<ValueId> checked = {loop_.body.yields[0]};
    std::set<OpId> ahead;
    for (const OpId id : loop_.body.ops | std::views::reverse) {
      const Op& op = graph_.op(id);
      if (std::ranges::none_of(op.results, [&](ValueId result) { return checked.contains(result); }) &&
          !plan_.unbounded.contains(&op))
        continue;
      ahead.insert(id);
      graph_.for_each_use(op, [&](ValueId used) { checked.insert(used); });
    }
    plan_.ahead = std::move(ahead);
  }

  const LoopAnalysis& analysis_;
  const Graph& graph_;
  const Op& loop_;
  DistributionPlan plan_;
  std::set<const Op*> early_loads_;
  std::unordered_map<ValueId, double> costs_;  // of the values that can be computed ahead, along their longest path
};

}  // namespace

std::optional<DistributionPlan> plan_distribution(const LoopAnalysis& analysis, const Op& loop) {
  return Planner(analysis, loop).run();
}

std::optional<Independence> plan_overrun(const LoopAnalysis& analysis, const Op& loop) {
  const While& kind = *loop.as<While>();
  if (!kind.is_independent || !kind.is_counted || !analysis.counters(loop).limit_test) return std::nullopt;
  std::optional<Independence> plan = find_independence(analysis, loop, Induction(analysis, loop));
  const auto is_folded = [](int64_t fold) { return fold != For::kNoFold; };
  return plan && plan->distances.empty() && std::ranges::none_of(plan->kind.folds, is_folded) ? plan : std::nullopt;
}

}  // namespace offload::cpu
