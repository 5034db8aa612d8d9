#include "core/autodiff/odd_functions.h"

#include <algorithm>

namespace offload::autodiff {
namespace {

using namespace ir;
using enum Function;

// The levels of elementwise ops in which the `abs` is looked for.
constexpr int kMaxAbsDepth = 8;

bool follows_from_abs(const Graph& graph, ValueId value, ValueId z, int depth) {
  const Op* op = graph.definition(unshaped(graph, value));
  if (!op || depth == 0 || !(op->as<Elementwise>() || op->as<CustomGradient>())) return false;
  if (graph.defined_by(kAbs, op->result()) && unshaped(graph, op->operands[0]) == z) return true;
  return std::ranges::any_of(op->operands, [&](ValueId x) { return follows_from_abs(graph, x, z, depth - 1); });
}

}  // namespace

Values factors_beside_zero(Builder& b, const Copier& copier, const Graph& graph, const Op& product,
                           const ValueSet& varied) {
  Values factors = copier.lookup(product.operands);
  for (size_t i = 0; i < 2; ++i) {
    // As src/derivatives/kinks.jl writes it: z == 0 ? z : the sign of a number that is not zero.
    const Op* sign = graph.defined_by(kSelect, unshaped(graph, product.operands[i]));
    const Op* test = sign ? graph.defined_by(kEq, sign->operands[0]) : nullptr;
    if (!test || graph.splat(test->operands[1]) != 0 || !varied.contains(test->operands[0])) continue;
    const ValueId z = unshaped(graph, test->operands[0]);
    const Op* constant = graph.defined_by<StopGradient>(sign->operands[1]);
    if (!constant || constant->operands[0] != test->operands[0] || varied.contains(sign->result())) continue;
    if (!follows_from_abs(graph, product.operands[1 - i], z, kMaxAbsDepth)) continue;
    const Type& type = b.type(factors[i]);
    const ValueId beside = b.reshape(copier.lookup(sign->operands[2]), type.shape);
    factors[i] = b.select(b.apply(kEq, {factors[1 - i], b.zeros(type)}), beside, factors[i]);
  }
  return factors;
}

}  // namespace offload::autodiff
