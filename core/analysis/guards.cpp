#include "core/analysis/guards.h"

#include <algorithm>
#include <iterator>

namespace offload::analysis {
namespace {

using namespace ir;
using enum Function;

constexpr size_t kMaxLiterals = 16;

bool is_logic(const Graph& graph, const Op& op) {
  if (graph.defined_by(kSelect, op.result())) return true;
  const bool is_mask = graph.type(op.result()).element == Element::kI1;
  const auto applies = [&](Function function) { return graph.defined_by(function, op.result()) != nullptr; };
  return is_mask && (op.as<Broadcast>() || op.as<Reshape>() || applies(kNot) || applies(kAnd) || applies(kOr));
}

}  // namespace

Guard both(const Guard& a, const Guard& b) {
  Guard all;
  std::ranges::set_union(a, b, std::back_inserter(all));
  if (all.size() > kMaxLiterals) all.erase(all.begin(), all.end() - kMaxLiterals);
  return all;
}

Guard common(const Guard& a, const Guard& b) {
  Guard shared;
  std::ranges::set_intersection(a, b, std::back_inserter(shared));
  return shared;
}

Guard without(const Guard& whole, const Guard& part) {
  Guard rest;
  std::ranges::set_difference(whole, part, std::back_inserter(rest));
  return rest;
}

ValueId emit(Builder& b, const Guard& guard, const std::function<ValueId(ValueId)>& lookup) {
  ValueId all = b.boolean(true);
  for (const auto& [value, is_true] : guard) {
    all = b.apply(kAnd, {all, is_true ? lookup(value) : b.apply(kNot, {lookup(value)})});
  }
  return all;
}

// Values are numbered after those that they are made from.
Implications::Implications(const Graph& graph) : graph_(graph), outcomes_(graph.value_count()) {
  for (size_t i = 0; i < outcomes_.size(); ++i) {
    const auto value = static_cast<ValueId>(i);
    const Op* op = graph.definition(value);
    Outcomes& outcomes = outcomes_[i];
    for (const ValueId operand : op&& is_logic(graph, *op) ? op->operands : Values{}) {
      for (const auto& [literal, known] : outcomes_[index(operand)]) {
        if (const Outcome outcome = decide(literal, *op); outcome != Outcome(value)) outcomes[literal] = outcome;
      }
    }
    if (graph.type(value) == Type{Element::kI1, {}} && !graph.splat(value)) {
      // That a conjunction is true is said by its operands' literals, and likewise that a disjunction is false.
      if (!graph.defined_by(kNot, value) && !graph.defined_by(kOr, value)) outcomes[{value, true}] = true;
      if (!graph.defined_by(kNot, value) && !graph.defined_by(kAnd, value)) outcomes[{value, false}] = false;
    }
    while (outcomes.size() > 2 * kMaxLiterals) outcomes.erase(outcomes.begin());
  }
}

Guard Implications::given(ValueId mask, bool is_true) const {
  Guard guard;
  for (const auto& [literal, outcome] : outcomes_[index(mask)]) {
    if (outcome == Outcome(!is_true)) guard = both(guard, {!literal});
  }
  return guard;
}

Guard Implications::given_unequal(ValueId a, ValueId b) const {
  Guard guard;
  for (const ValueId side : {a, b}) {
    for (const auto& [literal, outcome] : outcomes_[index(side)]) {
      if (under(literal, a) == under(literal, b)) guard = both(guard, {!literal});
    }
  }
  return guard;
}

Implications::Outcome Implications::under(Literal literal, ValueId value) const {
  if (graph_.type(value).element == Element::kI1 && graph_.splat(value)) return graph_.splat(value) == 1;
  const auto found = outcomes_[index(value)].find(literal);
  return found == outcomes_[index(value)].end() ? value : found->second;
}

// The op's own result, if the literal does not decide it.
Implications::Outcome Implications::decide(Literal literal, const Op& op) const {
  const auto operand = [&](size_t i) { return under(literal, op.operands[i]); };
  const Outcome first = operand(0);
  const bool* known = get_if<bool>(&first);
  if (graph_.defined_by(kSelect, op.result())) {
    if (known) return operand(*known ? 1 : 2);
    return operand(1) == operand(2) ? operand(1) : op.result();
  }
  if (op.operands.size() == 1) return known ? Outcome(*known != (op.as<Elementwise>() != nullptr)) : op.result();
  const Outcome decisive = graph_.defined_by(kOr, op.result()) != nullptr;
  if (first == decisive || operand(1) == decisive) return decisive;
  if (known != nullptr) return operand(1);
  return holds_alternative<bool>(operand(1)) ? first : op.result();
}

}  // namespace offload::analysis
