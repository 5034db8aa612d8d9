#include "core/analysis/loop_analysis.h"

#include <algorithm>

namespace offload::analysis {

using namespace ir;

LoopAnalysis::LoopAnalysis(const Graph& graph)
    : graph_(graph), uses_(graph), facts_(graph), owners_(graph.value_count()), predictable_(graph.value_count()) {
  visit(graph.main, nullptr);
}

void LoopAnalysis::visit(const Region& region, const Op* owner) {
  for (const OpId id : region.ops) {
    const Op& op = graph_.op(id);
    for (const ValueId result : op.results) owners_[index(result)] = owner;
    for (const ValueId parameter : op.body.parameters) owners_[index(parameter)] = &op;
    if (op.as<While>()) {
      visit_loop(op);
    } else if (has_body(op.kind)) {
      bound_parameters(op);
      visit(op.body, &op);
    } else {
      facts_.learn(op);
      predictable_[index(op.result())] =
          op.is(Trait::kPointwise) && std::ranges::all_of(op.operands, [&](ValueId x) { return is_predictable(x); });
    }
  }
}

void LoopAnalysis::bound_parameters(const Op& op) {
  const Values& parameters = op.body.parameters;
  if (op.as<For>()) facts_.assume(parameters[0], facts_.range_between(op.operands[0], op.operands[1]));
  for (size_t i = 0; op.as<If>() && i < parameters.size(); ++i) {
    facts_.assume(parameters[i], facts_.range(op.operands[1 + op.results.size() + i]));
  }
}

void LoopAnalysis::visit_loop(const Op& loop) {
  const Counters& found = counters_[&loop] =
      find_counters(graph_, loop, [&](ValueId value) { return facts_.range(value); });
  for (const auto& [parameter, range] : found.ranges) facts_.assume(parameter, range);
  for (size_t i = 0; const ValueId parameter : loop.body.parameters) {
    predictable_[index(parameter)] = is_predictable(loop.operands[i++]) && found.steps.contains(parameter);
  }
  visit(loop.body, &loop);
  loops_.push_back(&loop);
}

bool LoopAnalysis::is_within(ValueId value, const Op& loop) const {
  const Op* holder = owner(value);
  while (holder && holder != &loop) holder = owner(holder->result());
  return holder != nullptr;
}

bool LoopAnalysis::is_regular(const Op& loop) const {
  const std::optional<ValueId>& test = counters(loop).limit_test;
  if (!test || !is_predictable(*test)) return false;
  return loop.as<While>()->is_counted || conjuncts(graph_, loop.body.yields[0]).size() == 1;
}

// A loop's result that has changed from false shows that the loop was entered.
std::set<std::pair<ValueId, bool>> LoopAnalysis::implied_by(ValueId flag) const {
  std::set<std::pair<ValueId, bool>> facts = conjuncts(graph_, flag);
  for (const auto& [value, holds] : std::set(facts)) {
    const Op* loop = graph_.defined_by<While>(value);
    if (!loop || !holds) continue;
    const auto i = static_cast<size_t>(std::ranges::find(loop->results, value) - loop->results.begin());
    if (graph_.splat(loop->operands[i]) == 0) facts.merge(implied_by(loop->operands[0]));
  }
  return facts;
}

// It is skipped only when its range is empty, or else at most once by the loop around it, which then ends.
bool LoopAnalysis::is_usually_entered(const Op& loop) const {
  const Op* outer = owner(loop.result());
  if (!outer || graph_.splat(loop.operands[0]) == 1) return true;
  if (!outer->as<While>()) return false;
  const auto to_go_on = implied_by(outer->body.yields[0]);
  return std::ranges::all_of(conjuncts(graph_, loop.operands[0]), [&](const std::pair<ValueId, bool>& fact) {
    const bool is_order = graph_.defined_by(Function::kLt, fact.first) || graph_.defined_by(Function::kLe, fact.first);
    return to_go_on.contains(fact) || (is_order && is_predictable(fact.first));
  });
}

void LoopRewriter::open_loop(const Op& loop) {
  builder().open();
  bind(loop.body.parameters, builder().parameters(source().types(loop.body.parameters)));
  for (const auto& [parameter, range] : analysis_.counters(loop).ranges) builder().assume(lookup(parameter), range);
}

void LoopRewriter::copy_loop(const Op& loop, const Values& operands) {
  open_loop(loop);
  rewrite_ops(loop.body);
  bind(loop.results, builder().close(loop.kind, operands, lookup(loop.body.yields)));
}

}  // namespace offload::analysis
