// Scalar functions of each element.
#include "core/ir/ops/common.h"
#include "core/ir/ops/elementwise_identities.h"

namespace offload::ir {
namespace {

Types infer(const Elementwise& op, const OpTypes& in) {
  const FunctionInfo& row = info(op.function);
  std::span<const Type> values = operands(in, row.arity);
  const Type& x = values.back();
  if (op.function == kSelect) {
    require(values.front() == Type{Element::kI1, x.shape}, "the condition must be an i1 of the same shape");
    values = values.subspan(1);
  }
  require(std::ranges::count(values, x) == std::ssize(values), "operand types differ");
  require(accepts(row.domain, x.element), "wrong element type");
  return {{row.comparison.empty() ? x.element : Element::kI1, x.shape}};
}

Tensor evaluate(const Elementwise& op, const Evaluation& site) {
  return site.tabulate([&](const Dims& i) {
    std::vector<Scalar> elements;
    for (const Tensor& operand : site.in) elements.push_back(operand[i]);
    return apply(op.function, site.in.back().type.element, elements);
  });
}

Operands lower(const Elementwise& op, Lowering& site) {
  return {site.out.apply(op.function, site.in, site.operand_types.back())};
}

ValueId at_tie(const Linearization& site, ValueId first, ValueId second) {
  if (site.first_wins) return site.b.select(*site.first_wins, first, second);
  return site.f(kScale, site.f(kAdd, first, second), site.number(0.5));
}

ValueId abs_slope(const Linearization& site) {
  const ValueId x = site.in[0];
  const ValueId zero = site.number(0);
  const ValueId at_zero = site.first_wins ? at_tie(site, site.number(1), site.number(-1)) : zero;
  const ValueId unless_negative = site.b.select(site.f(kLt, zero, x), site.number(1), at_zero);
  return site.b.select(site.f(kLt, x, zero), site.number(-1), unless_negative);
}

ValueId extremum_tangent(Function function, const Linearization& site) {
  // Testing the result spares keeping the first operand, which is a rectifier's input.
  const ValueId leads = function == kMax ? site.f(kLt, site.in[1], site.result) : site.f(kLt, site.result, site.in[1]);
  const ValueId untied = site.b.select(leads, site.dense(0), site.dense(1));
  if (site.first_wins && site.b.graph().splat(*site.first_wins) == 0) return untied;
  return site.b.select(site.f(kEq, site.in[0], site.in[1]), at_tie(site, site.dense(0), site.dense(1)), untied);
}

// The derivative with respect to operand i.
Tangent partial(Function function, size_t i, const Linearization& site) {
  const auto f = [&](Function inner, auto... x) { return site.f(inner, x...); };
  const ValueId a = site.in[0];
  const ValueId b = site.in.back();
  const ValueId y = site.result;
  const ValueId one = site.number(1);
  const bool is_first = i == 0;
  // clang-format off
  switch (function) {
    case kMul: case kScale: return site.in[1 - i];
    case kMulAdd: case kFma: return i == 2 ? one : site.in[1 - i];
    case kDiv: return is_first ? f(kDiv, one, b) : f(kNeg, f(kDiv, y, b));
    case kRem: return is_first ? one : f(kRound, f(kDiv, f(kSub, y, a), b));
    case kAbs: return abs_slope(site);
    case kSqrt: return f(kDiv, site.number(0.5), y);
    case kExp: return y;
    case kExpm1: return f(kExp, a);
    case kLog: return f(kDiv, one, a);
    case kLog1p: return f(kDiv, one, f(kAdd, a, one));
    case kSin: return f(kCos, a);
    case kCos: return f(kNeg, f(kSin, a));
    case kTan: return f(kAdd, one, f(kMul, y, y));
    case kTanh: return f(kSub, one, f(kMul, y, y));
    case kAtan: return f(kDiv, one, f(kAdd, f(kMul, a, a), one));
    case kAtan2: return f(kDiv, is_first ? b : f(kNeg, a), f(kAdd, f(kMul, a, a), f(kMul, b, b)));
    case kPow: return is_first ? f(kScale, b, f(kPow, a, f(kSub, b, one))) : f(kScale, y, f(kLog, a));
    case kFloor: case kCeil: case kRound: return std::nullopt;
    default: throw Error(fmt::format("{} has no rule for its tangent", name(function)));
  }
  // clang-format on
}

Tangent tangent(const Elementwise& op, const Linearization& site) {
  const std::vector<Tangent>& tangents = site.tangents;
  if (op.function == kAdd) return sum(site.b, tangents[0], tangents[1]);
  if (op.function == kNeg) return site.f(kNeg, site.dense(0));
  if (op.function == kSub) return sum(site.b, tangents[0], tangents[1] ? site.f(kNeg, site.dense(1)) : Tangent());
  if (op.function == kSelect) return site.b.select(site.in[0], site.dense(1), site.dense(2));
  if (op.function == kMax || op.function == kMin) return extremum_tangent(op.function, site);
  // With kScale, the zero cotangent of a branch that is not taken hides whatever that branch computes.
  Tangent total;
  for (size_t i = 0; i < tangents.size(); ++i) {
    const Tangent slope = tangents[i] ? partial(op.function, i, site) : Tangent();
    if (slope) total = sum(site.b, total, site.f(kScale, site.dense(i), *slope));
  }
  return total;
}

ValueId transpose(const Elementwise& op, Transposition& site) {
  Builder& b = site.b;
  if (op.function == kAdd) return site.plus(site.cotangent);
  if (op.function == kNeg) return site.plus(b.apply(kNeg, {site.cotangent}));
  if (op.function == kScale) {
    // A cotangent that is given enters as the gradient of an inner product with it, and so as a multiple of one.
    const ValueId slope = site.primal(1 - site.operand);
    const bool is_one = b.graph().splat(site.cotangent) == float_bits(site.type().element, 1);
    return site.plus(is_one ? slope : b.apply(kScale, {site.cotangent, slope}));
  }
  if (op.function != kSelect) throw Error(fmt::format("{} is not linear", name(op.function)));
  const ValueId zeros = b.zeros(site.type());
  const ValueId condition = site.primal(0);
  return site.plus(site.operand == 1 ? b.select(condition, site.cotangent, zeros)
                                     : b.select(condition, zeros, site.cotangent));
}

bool is_differentiable_in(const Elementwise& op, size_t /*operand*/) {
  return op.function != kFloor && op.function != kCeil && op.function != kRound;
}

}  // namespace

constinit const Rules<Elementwise> Elementwise::kRules = {
    .traits = kPointwise,
    .infer = infer,
    .work = per_result_element,
    .evaluate = evaluate,
    .lower = lower,
    .batch = on_trailing_dims,
    .tangent = tangent,
    .transpose = transpose,
    .simplify = simplify_elementwise,
    .is_differentiable_in = is_differentiable_in,
};

}  // namespace offload::ir
