#include "core/transforms/loops/raising_plan.h"

#include <algorithm>
#include <set>

#include "core/ir/rules.h"

namespace offload::transforms {
namespace {

using namespace analysis;
using namespace ir;
using enum Function;
using Plan = RaisingPlan;

// Each value of the body exists once for each lane. That may take this many elements, or a few times as many as the
// largest array that the loop works on.
constexpr int64_t kFreeElements = int64_t{1} << 22;
constexpr int64_t kMaxGrowth = 2;

// In iterations.
constexpr int64_t kShortestSweep = 4096;

class Planner {
 public:
  Planner(const LoopAnalysis& analysis, const Op& loop)
      : analysis_(analysis), graph_(analysis.graph()), loop_(loop), counters_(analysis.counters(loop)) {}

  std::optional<Plan> run(bool as_sweep) && {
    if (!counters_.test || !analysis_.is_usually_entered(loop_) || !lay_out_lanes()) return std::nullopt;
    if (as_sweep ? !is_sweep() : !analysis_.is_regular(loop_)) return std::nullopt;
    plan_.is_sweep = as_sweep;
    for (size_t state = 0; state < loop_.results.size(); ++state) {
      std::optional<Plan::Role> role = role_of(state);
      if (!role) return std::nullopt;
      plan_.roles.push_back(*std::move(role));
    }
    if (!suits_lanes(loop_.body)) return std::nullopt;
    if (largest_value_ > std::max(kFreeElements, kMaxGrowth * largest_array_) / plan_.lanes) return std::nullopt;
    return std::move(plan_);
  }

 private:
  bool lay_out_lanes() {
    const Range start = analysis_.facts().range(initial_value(loop_, counters_.tested));
    const int64_t step = counters_.steps.at(counters_.tested);
    plan_.origin = step > 0 ? start.low : start.high;
    plan_.has_final_iteration = !graph_.defined_by(kEq, *counters_.test);
    plan_.lanes = counters_.most_iterations - (plan_.has_final_iteration ? 1 : 0);
    // In the lanes before the start, another counter would be outside the range that the body was simplified for.
    const bool may_start_late = std::abs(step) == 1 && counters_.steps.size() == 1 && !plan_.has_final_iteration;
    return plan_.lanes > 1 && (start.low == start.high || may_start_late);
  }

  bool is_sweep() const {
    const Range start = analysis_.facts().range(initial_value(loop_, counters_.tested));
    const auto is_scalar = [&](const Op& op) {
      return !has_body(op.kind) && graph_.type(op.as<Store>() ? op.operands[2] : op.result()).rank() == 0;
    };
    const auto is_long = [&](ValueId value) { return graph_.type(value).count() >= plan_.lanes; };
    const auto is_long_access = [&](const Op& op) {
      return (op.as<Load>() || op.as<Store>()) && is_long(op.operands[0]);
    };
    const auto is_array_work = [&](const Op& op) {
      return op.is(Trait::kPointwise | Trait::kProduct) && is_long(op.result());
    };
    const auto is_other_array = [&](ValueId next) {
      return graph_.type(next).rank() > 0 && !graph_.defined_by<Store>(next);
    };
    const auto op_of = [&](OpId id) -> const Op& { return graph_.op(id); };
    // A loop of scalar code around it would do far more work than it does now, if this one often stops early.
    const Op* outer = analysis_.owner(loop_.result());
    return plan_.lanes >= kShortestSweep && start.low == start.high &&
           std::ranges::all_of(loop_.body.ops, is_scalar, op_of) &&
           !std::ranges::any_of(loop_.body.yields, is_other_array) &&
           std::ranges::any_of(loop_.body.ops, is_long_access, op_of) &&
           (!outer || std::ranges::any_of(outer->body.ops, is_array_work, op_of));
  }

  std::optional<Plan::Role> role_of(size_t state) {
    const ValueId parameter = loop_.body.parameters[state];
    if (analysis_.uses().of(parameter).empty()) return Plan::Result{};
    if (const auto step = counters_.steps.find(parameter); step != counters_.steps.end()) {
      return Plan::Counter{step->second};
    }
    if (state == 0) return std::nullopt;
    const auto accesses = find_accesses(analysis_, loop_, state);
    if (auto role = accesses ? as_array(*accesses) : as_reduction(state); role || !plan_.is_sweep) return role;
    return accesses ? as_tally(*accesses) : as_precomputed(state);
  }

  // The accesses must be pairs of a load, and a store to the same place of a fold into what was loaded.
  std::optional<Plan::Role> as_tally(const std::vector<Access>& accesses) const {
    Plan::Array array;
    array.is_distinct = false;
    if (accesses.size() % 2 != 0) return std::nullopt;
    for (size_t i = 0; i < accesses.size(); i += 2) {
      const Access& load = accesses[i];
      const Access& store = accesses[i + 1];
      if (load.is_store() || !store.is_store() || !are_alike(analysis_, load, store)) return std::nullopt;
      const Op* fold = analysis_.uses().sole<Elementwise>(load.op->result());
      if (!fold || fold->result() != store.op->operands[2] || !analysis_.uses().are_only(fold->result(), {store.op}))
        return std::nullopt;
      const std::optional<Function> function = fold_of(graph_, *fold, fold->operands[0] == load.op->result());
      if (!function || array.tally.value_or(*function) != function) return std::nullopt;
      array.tally = function;
      array.stores.push_back(store);
      array.seen.try_emplace(load.op);
    }
    return array;
  }

  // A state whose value in every iteration can be found before any other is.
  std::optional<Plan::Role> as_precomputed(size_t state) const {
    const ValueId parameter = loop_.body.parameters[state];
    const Type& type = graph_.type(parameter);
    if (type.rank() > 0) return std::nullopt;
    // The values that depend on a state other than a counter, and those of them that are this one plus some that do
    // not.
    std::set<ValueId> carried(loop_.body.parameters.begin(), loop_.body.parameters.end());
    std::erase_if(carried, [&](ValueId value) { return counters_.steps.contains(value); });
    std::set<ValueId> sums = {parameter};
    for (const OpId id : loop_.body.ops) {
      const Op& op = graph_.op(id);
      const auto count_in = [&](const std::set<ValueId>& set) {
        return std::ranges::count_if(op.operands, [&](ValueId operand) { return set.contains(operand); });
      };
      const auto count = count_in(carried);
      if (count == 0) continue;
      const bool chooses = graph_.defined_by(kSelect, op.result()) && count == 2 && !carried.contains(op.operands[0]);
      const bool adds = count == 1 && fold_of(graph_, op, sums.contains(op.operands[0])) == kAdd;
      if ((chooses || adds) && count_in(sums) == count) sums.insert(op.result());
      carried.insert(op.result());
    }
    const ValueId next = loop_.body.yields[state];
    if (!carried.contains(next)) return Plan::Delayed{};
    const bool is_sum = sums.contains(next) && !is_float(type.element) && type.element != Element::kI1;
    return is_sum ? std::optional<Plan::Role>(Plan::RunningSum{}) : std::nullopt;
  }

  std::optional<Plan::Role> as_array(const std::vector<Access>& accesses) {
    Plan::Array array;
    for (const Access& access : accesses) {
      for (const Access& store : accesses) {
        if (store.is_store() && may_meet_across_iterations(analysis_, loop_, store, access)) array.is_distinct = false;
      }
      if (access.is_store()) {
        array.stores.push_back(access);
        shared_stores_.insert(access.op);
        continue;
      }
      std::vector<const Op*>& seen = array.seen[access.op];
      for (const Access& store : array.stores) {
        if (are_alike(analysis_, store, access)) {
          seen.push_back(store.op);
        } else if (may_meet_in_an_iteration(analysis_, loop_, store, access)) {
          return std::nullopt;
        }
      }
    }
    return array.is_distinct || accesses.size() == 1 ? std::optional<Plan::Role>(array) : std::nullopt;
  }

  std::optional<Plan::Role> as_reduction(size_t state) const {
    std::optional<Function> function;
    std::set<ValueId> partial = {loop_.body.parameters[state]};
    size_t uses = 0;
    for (const OpId id : loop_.body.ops) {
      const Op& op = graph_.op(id);
      const auto is_partial = [&](ValueId x) { return partial.contains(x); };
      const auto count = std::ranges::count_if(op.operands, is_partial);
      if (count == 0) continue;
      if (graph_.defined_by(kSelect, op.result())) {
        if (count != 2 || is_partial(op.operands[0])) return std::nullopt;
      } else {
        const std::optional<Function> own = count == 1 ? fold_of(graph_, op, is_partial(op.operands[0])) : std::nullopt;
        if (!own || function.value_or(*own) != own) return std::nullopt;
        function = own;
      }
      uses += static_cast<size_t>(count);
      partial.insert(op.result());
    }
    // The only other uses may be yields, for the state itself and for results.
    for (size_t i = 1; i < loop_.results.size(); ++i) {
      const bool is_allowed = i == state || analysis_.uses().of(loop_.body.parameters[i]).empty();
      if (is_allowed && partial.contains(loop_.body.yields[i])) ++uses;
    }
    for (const ValueId value : partial) uses -= analysis_.uses().of(value).size();
    if (!function || uses != 0 || !partial.contains(loop_.body.yields[state])) return std::nullopt;
    return Plan::Reduction{*function, std::move(partial)};
  }

  // An inner loop runs until its last lane is done, so the lanes must need about as many iterations each.
  bool suits_lanes(const Region& region) {
    return std::ranges::all_of(region.ops, [&](OpId id) {
      const Op& op = graph_.op(id);
      measure(op);
      if (is_convolution(op.kind) || !(can_batch(op.kind) || op.as<While>() || op.as<CustomGradient>())) return false;
      return (!op.as<While>() || analysis_.is_regular(op)) && suits_lanes(op.body);
    });
  }

  // The lanes share the vector of an access, and the left matrix of a product. Any other operand is repeated for each.
  void measure(const Op& op) {
    const bool is_stored = shared_stores_.contains(&op);
    const bool is_shared =
        is_stored || (op.is(Trait::kTakesPositions) && op.is(Trait::kReadsPart)) ||
        (op.as<Dot>() && graph_.type(op.result()).rank() == 2 && !analysis_.is_within(op.operands[0], loop_));
    for (size_t i = 0; const ValueId value : concat(op.operands, is_stored ? Values{} : op.results)) {
      int64_t& largest = i++ == 0 && is_shared ? largest_array_ : largest_value_;
      largest = std::max(largest, graph_.type(value).count());
    }
  }

  const LoopAnalysis& analysis_;
  const Graph& graph_;
  const Op& loop_;
  const Counters& counters_;
  Plan plan_;
  std::set<const Op*> shared_stores_;
  int64_t largest_array_ = 0;
  int64_t largest_value_ = 1;
};

}  // namespace

std::optional<Function> fold_of(const Graph& graph, const Op& op, bool into_first) {
  const auto* kind = op.as<Elementwise>();
  if (!kind) return std::nullopt;
  const Function function = kind->function;
  if (is_float(graph.type(op.result()).element)) {
    return function == kFastAdd || function == kMax || function == kMin ? std::optional(function) : std::nullopt;
  }
  if (function == kSub && into_first) return kAdd;
  return function != kEq && is_commutative(function) ? std::optional(function) : std::nullopt;
}

std::optional<RaisingPlan> plan_raising(const LoopAnalysis& analysis, const Op& loop, Sweeps sweeps) {
  std::optional<Plan> plan = Planner(analysis, loop).run(/*as_sweep=*/false);
  return plan || sweeps == Sweeps::kLeft ? plan : Planner(analysis, loop).run(/*as_sweep=*/true);
}

}  // namespace offload::transforms
