#include "core/autodiff/skipped_terms.h"

#include <optional>
#include <variant>

namespace offload::autodiff {
namespace {

using namespace ir;
using enum Function;

// The levels of arithmetic that are looked through.
constexpr int kMaxDepth = 6;

using Term = std::variant<ValueId, double>;

// A value without its reshapes and broadcasts.
ValueId bare(const Graph& graph, ValueId value) {
  const Op* op = graph.definition(value);
  return op && (op->as<Reshape>() || op->as<Broadcast>()) ? bare(graph, op->operands[0]) : value;
}

// What values come to if `x` is `level`, by the laws of zero and one.
struct Substitution {
  const Graph& graph;
  ValueId x;
  double level;

  Term reduce(ValueId value, int depth) const {
    value = bare(graph, value);
    if (value == x) return level;
    if (const auto bits = graph.splat(value)) return float_value(graph.type(value).element, *bits);
    const Op* op = depth > 0 ? graph.defined_by<Elementwise>(value) : nullptr;
    if (!op || op->as<Elementwise>()->function == kSelect) return value;
    const Term a = reduce(op->operands.front(), depth - 1);
    const Term b = op->operands.size() == 1 ? a : reduce(op->operands[1], depth - 1);
    const Function function = op->as<Elementwise>()->function;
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

}  // namespace

bool skips_term(const Graph& graph, const Op& op, const ValueSet& varied) {
  const Op* test =
      graph.defined_by(kSelect, op.result()) ? graph.defined_by(kEq, bare(graph, op.operands[0])) : nullptr;
  const auto level = test && varied.contains(test->operands[0]) ? graph.splat(test->operands[1]) : std::nullopt;
  if (!level) return false;
  const ValueId x = bare(graph, test->operands[0]);
  const Substitution substitution{graph, x, float_value(graph.type(x).element, *level)};
  return substitution.reduce(op.operands[1], kMaxDepth) == substitution.reduce(op.operands[2], kMaxDepth);
}

}  // namespace offload::autodiff
