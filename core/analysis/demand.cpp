#include "core/analysis/demand.h"

#include <algorithm>
#include <optional>
#include <ranges>
#include <utility>

#include "core/analysis/work.h"

namespace offload::analysis {
namespace {

using namespace ir;
using enum Function;

// In additions.
constexpr double kElementaryFunctionCost = 16;
constexpr double kKernelCostPerResult = 32;

}  // namespace

double cost_of(const Graph& graph, const Op& op) {
  if (op.is(Trait::kForeign)) {
    double cost = kKernelCostPerResult * static_cast<double>(graph.type(op.result()).count());
    for (const ValueId operand : op.operands) cost += static_cast<double>(graph.type(operand).count());
    return cost;
  }
  const auto* elementwise = op.as<Elementwise>();
  return (elementwise && is_elementary(elementwise->function) ? kElementaryFunctionCost : 1) * estimate_work(graph, op);
}

Demand::Demand(const Graph& graph, const Implications& implications, const Region& region, Filter filter, Cost cost_of)
    : graph_(graph), implications_(implications), filter_(std::move(filter)) {
  for (const ValueId yield : region.yields) need(yield, {});
  for (const OpId id : region.ops | std::views::reverse) {
    const Op& op = graph.op(id);
    if (op.as<While>()) {
      visit_loop(op);
    } else if (op.as<Collective>()) {
      // Another host may need it where this one does not.
      for (const ValueId value : concat(op.operands, op.results)) need(value, {});
    } else if (op.as<For>() || op.as<Map>()) {
      graph.for_each_use(op, [&](ValueId used) { need(used, {}); });
    } else {
      const Guard guard = of(op);
      if (!guard.empty()) {
        const double cost = cost_of(graph, op);
        costs_[guard] += cost;
        for (const Literal& literal : guard) literal_costs_[literal] += cost;
      }
      visit(op, guard);
    }
  }
}

Guard Demand::of(ValueId value) const {
  const auto found = guards_.find(value);
  return found == guards_.end() ? Guard() : found->second;
}

Guard Demand::of(const Op& op) const {
  std::optional<Guard> shared;
  for (const ValueId result : op.results) {
    if (guards_.contains(result)) shared = shared ? common(*shared, of(result)) : of(result);
  }
  return shared.value_or(Guard());
}

double Demand::cost_under(const Guard& guard) const {
  const auto found = costs_.find(guard);
  return found == costs_.end() ? 0 : found->second;
}

double Demand::cost_under_any(const Guard& guard) const {
  double most = 0;
  for (const Literal& literal : guard) {
    if (literal_costs_.contains(literal)) most = std::max(most, literal_costs_.at(literal));
  }
  return most;
}

void Demand::visit(const Op& op, const Guard& guard) {
  const Values& in = op.operands;
  const auto also = [&](const Guard& implied) { return both(guard, filter_ ? filter_(op, implied) : implied); };
  const auto given = [&](ValueId mask, bool is_true) { return also(implications_.given(mask, is_true)); };
  const bool is_logical = graph_.type(op.result()).element == Element::kI1;
  const bool is_and = is_logical && graph_.defined_by(kAnd, op.result());
  if (graph_.defined_by(kSelect, op.result())) {
    const Guard to_differ = implications_.given_unequal(in[1], in[2]);
    if (to_differ.empty()) {
      need(in[0], guard), need(in[1], given(in[0], true)), need(in[2], given(in[0], false));
    } else {
      // The condition is not needed where the two sides are equal, and then either may be taken.
      need(in[0], also(to_differ)), need(in[1], guard), need(in[2], guard);
    }
  } else if (op.as<Store>()) {
    need(in[0], guard), need(in[1], guard), need(in[2], given(in[3], true)), need(in[3], guard);
  } else if (is_and || (is_logical && graph_.defined_by(kOr, op.result()))) {
    // The older condition decides whether the newer one matters, as it does for a check within an arm.
    const auto age = [&](ValueId x) {
      const Guard literals = implications_.given(x, is_and);
      return literals.empty() ? graph_.value_count() : index(literals.back().value);
    };
    const auto [first, second] = age(in[0]) < age(in[1]) ? std::pair(in[0], in[1]) : std::pair(in[1], in[0]);
    need(first, guard), need(second, given(first, is_and));
  } else {
    graph_.for_each_use(op, [&](ValueId used) { need(used, guard); });
  }
}

// A loop that runs may end only on its true inputs, whether or not its results are needed.
void Demand::visit_loop(const Op& loop) {
  Guard runs = implications_.given(loop.operands[0], true);
  if (filter_) runs = filter_(loop, std::move(runs));
  graph_.for_each_use(loop, [&](ValueId used) { need(used, runs); });
  need(loop.operands[0], {});
  for (size_t i = 1; i < loop.operands.size(); ++i) {
    if (guards_.contains(loop.results[i])) need(loop.operands[i], of(loop.results[i]));
  }
}

void Demand::need(ValueId value, Guard guard) {
  // A condition waits only for older ones, so no two wait for each other.
  if (graph_.type(value) == Type{Element::kI1, {}}) {
    std::erase_if(guard, [&](const Literal& literal) { return literal.value >= value; });
  }
  const auto [known, is_new] = guards_.try_emplace(value, guard);
  if (!is_new && !known->second.empty()) known->second = common(known->second, guard);
}

}  // namespace offload::analysis
