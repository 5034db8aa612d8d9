// The ops that change the element type.
#include "core/ir/ops/common.h"

namespace offload::ir {
namespace {

Types infer(const Convert& op, const OpTypes& in) {
  require(op.element != Element::kI1, "compare to get an i1");
  return {{op.element, only_operand(in).shape}};
}

Tensor evaluate(const Convert& op, const Evaluation& site) {
  return site.tabulate([&](const Dims& i) { return convert(op, site.in[0].type.element, site.in[0][i]); });
}

Operands lower(const Convert& op, Lowering& site) {
  const Type& from = site.operand_types[0];
  if (op.is_unsigned && is_float(from.element)) {
    return {site.out.with_sign(site.out.op("convert", site.in, tensor_type(site.type, true)), site.type)};
  }
  if (op.is_unsigned && from.element != Element::kI1) site.in[0] = site.out.without_sign(site.in[0], from);
  return site.emit("convert");
}

ValueId transpose(const Convert& /*op*/, Transposition& site) {
  return site.plus(site.b.add(Convert{site.type().element}, {site.cotangent}));
}

Simpler simplify(const Convert& op, const Simplification& site) {
  const Element from = site.operand_type(0).element;
  if (from == op.element) return site.in[0];
  if (is_float(from) || is_float(op.element)) return std::nullopt;
  if (const auto bits = site.graph().splat(site.in[0])) {
    return site.b.splat(site.type, op.is_unsigned ? static_cast<int64_t>(zero_extend(from, *bits)) : *bits);
  }
  const Op* inner = site.graph().defined_by<Convert>(site.in[0]);
  const bool undoes = inner && site.b.type(inner->operands[0]) == site.type && width(from) > width(op.element);
  return undoes ? inner->operands[0] : Simpler();
}

Types infer(const Bitcast& op, const OpTypes& in) {
  const Type& x = only_operand(in);
  const int from = width(x.element);
  const int to = width(op.element);
  require(std::min(from, to) > 1 || !(is_float(x.element) || is_float(op.element)), "only integers hold i1s");
  if (from == to) return {{op.element, x.shape}};
  if (from > to) return {{op.element, join({from / to}, x.shape)}};
  require(x.rank() > 0 && x.size(0) == to / from, "dimension 0 must hold the pieces of one element");
  return {{op.element, Dims(x.shape.begin() + 1, x.shape.end())}};
}

Tensor evaluate(const Bitcast& /*op*/, const Evaluation& site) { return reinterpret(site.in[0], site.type); }

Operands lower(const Bitcast& /*op*/, Lowering& site) { return site.emit("bitcast_convert"); }

Simpler simplify(const Bitcast& op, const Simplification& site) {
  const Element from = site.operand_type(0).element;
  if (from == op.element) return site.in[0];
  const auto bits = site.graph().splat(site.in[0]);
  if (bits && (*bits == 0 || width(from) == width(op.element))) return site.b.splat(site.type, *bits);
  const Op* inner = site.graph().defined_by<Bitcast>(site.in[0]);
  return inner && site.b.type(inner->operands[0]) == site.type ? inner->operands[0] : Simpler();
}

}  // namespace

constinit const Rules<Convert> Convert::kRules = {
    .traits = kPointwise,
    .infer = infer,
    .work = per_result_element,
    .evaluate = evaluate,
    .lower = lower,
    .batch = on_trailing_dims,
    .tangent = linear,
    .transpose = transpose,
    .simplify = simplify,
};

constinit const Rules<Bitcast> Bitcast::kRules = {
    .traits = kNone,
    .infer = infer,
    .work = kNoRule,
    .evaluate = evaluate,
    .lower = lower,
    .batch = on_trailing_dims,
    .tangent = kNoRule,
    .transpose = kNoRule,
    .simplify = simplify,
    .is_differentiable_in = no_operand,
};

}  // namespace offload::ir
