// Keeping what a branch that was not taken has computed out of a gradient.
#include <cmath>

#include "core/ir/ops/common.h"

namespace offload::ir {
namespace {

Types infer(const MaskUnused& op, const OpTypes& in) {
  const Type& x = operands(in, 2)[0];
  const Type& cotangent = in.operands[1];
  require(is_float(x.element) && op.dims >= 0 && op.dims <= x.rank(), "needs slices of floats");
  require(x.rank() == cotangent.rank() &&
              std::equal(x.shape.begin() + op.dims, x.shape.end(), cotangent.shape.begin() + op.dims),
          "needs a cotangent per slice");
  return {x};
}

// Where the result is x.
ValueId is_kept(const MaskUnused& op, Builder& b, const Values& in) {
  const Type& type = b.type(in[0]);
  const ValueId is_zero = b.apply(kEq, {in[1], b.zeros(b.type(in[1]))});
  const ValueId is_used = b.add(Reduce{kOr, sequence(0, op.dims)}, {b.apply(kNot, {is_zero})});
  const ValueId is_finite = b.apply(kLt, {b.apply(kAbs, {in[0]}), b.real(type.element, INFINITY)});
  return b.apply(kOr, {b.broadcast_leading(is_used, type.shape), is_finite});
}

Tangent tangent(const MaskUnused& op, const Linearization& site) {
  return site.tangents[0] ? site.b.select(is_kept(op, site.b, site.in), site.dense(0), site.number(0)) : Tangent();
}

ValueId expand(const MaskUnused& op, Builder& b, const Values& in) {
  return b.select(is_kept(op, b, in), in[0], b.zeros(b.type(in[0])));
}

}  // namespace

constinit const Rules<MaskUnused> MaskUnused::kRules = {
    .traits = kNone,
    .infer = infer,
    .work = per_result_element,
    .evaluate = kNoRule,
    .lower = kNoRule,
    .batch = on_trailing_dims,
    .tangent = tangent,
    .transpose = kNoRule,
    .expand = expand,
    .is_differentiable_in = only<0>,
};

}  // namespace offload::ir
