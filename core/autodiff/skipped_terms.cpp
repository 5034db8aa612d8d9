#include "core/autodiff/skipped_terms.h"

#include <functional>
#include <utility>
#include <variant>

namespace offload::autodiff {
namespace {

using namespace ir;
using enum Function;

// The levels of arithmetic, and of logic, that are looked through.
constexpr int kMaxDepth = 6;

using Term = std::variant<ValueId, double>;

// A value without its reshapes and broadcasts.
ValueId bare(const Graph& graph, ValueId value) {
  const Op* op = graph.definition(value);
  return op && (op->as<Reshape>() || op->as<Broadcast>()) ? bare(graph, op->operands[0]) : value;
}

// What values come to where `test` finds that `x` is `level`, by the laws of zero and one.
struct Substitution {
  const Graph& graph;
  ValueId test;
  ValueId x;
  double level;

  Term reduce(ValueId value, int depth) const {
    value = bare(graph, value);
    if (value == x) return level;
    if (const auto bits = graph.splat(value)) return float_value(graph.type(value).element, *bits);
    const Op* op = depth > 0 ? graph.defined_by<Elementwise>(value) : nullptr;
    if (!op) return value;
    const Function function = op->as<Elementwise>()->function;
    if (function == kSelect) return bare(graph, op->operands[0]) == test ? reduce(op->operands[1], depth - 1) : value;
    const Term a = reduce(op->operands.front(), depth - 1);
    const Term b = op->operands.size() == 1 ? a : reduce(op->operands[1], depth - 1);
    if (function != kMulAdd) return combine(function, a, b).value_or(value);
    return combine(kMul, a, b) == Term(0.0) ? reduce(op->operands[2], depth - 1) : value;
  }

  static std::optional<Term> combine(Function function, const Term& a, const Term& b) {
    const Term zero = 0.0;
    const Term one = 1.0;
    const bool is_sum = function == kAdd || function == kFastAdd;
    const bool is_product = function == kMul || function == kDiv;
    if (((is_sum || function == kSub || function == kNeg) && b == zero) || (is_product && (a == zero || b == one)))
      return a;
    if ((is_sum && a == zero) || (function == kMul && (a == one || b == zero))) return b;
    return std::nullopt;
  }
};

// Whether a value is a test for a special value at which the arms of a select are the same.
bool is_skip(const Graph& graph, ValueId value, const Op& select, const ValueSet& varied) {
  const Op* test = graph.defined_by(kEq, value);
  const auto level = test && varied.contains(test->operands[0]) ? graph.splat(test->operands[1]) : std::nullopt;
  if (!level) return false;
  const ValueId x = bare(graph, test->operands[0]);
  const Substitution substitution{graph, value, x, float_value(graph.type(x).element, *level)};
  return substitution.reduce(select.operands[1], kMaxDepth) == substitution.reduce(select.operands[2], kMaxDepth);
}

}  // namespace

std::optional<ValueId> condition_without_skips(Builder& b, const Copier& copier, const Graph& graph, const Op& select,
                                               const ValueSet& varied) {
  const std::function<ValueId(ValueId, int)> rebuild = [&](ValueId value, int depth) {
    if (is_skip(graph, value, select, varied)) return b.zeros(graph.type(value));
    const Op* op = depth > 0 ? graph.definition(value) : nullptr;
    const bool is_logic = op && (op->as<Elementwise>() || bare(graph, value) != value) &&
                          graph.type(op->operands.back()).element == Element::kI1;
    if (!is_logic) return copier.lookup(value);
    Values operands = op->operands;
    for (ValueId& operand : operands) operand = rebuild(operand, depth - 1);
    return b.add(op->kind, std::move(operands));
  };
  const Values own = copier.lookup(select.operands);
  const ValueId general = rebuild(select.operands[0], kMaxDepth);
  if (general == own[0]) return std::nullopt;
  return b.select(b.apply(kEq, {own[1], own[2]}), general, own[0]);
}

}  // namespace offload::autodiff
