// The ops that give their operand as it is, and only tell some transformation what to do.
#include "core/ir/ops/common.h"

namespace offload::ir {
namespace {

template <class K>
Types same_type(const K& /*op*/, const OpTypes& in) {
  return {only_operand(in)};
}

template <class K>
Tangent same_tangent(const K& /*op*/, const Linearization& site) {
  return site.tangents[0];
}

Types infer(const Barrier& /*op*/, const OpTypes& in) {
  require(!in.operands.empty(), "needs an operand");
  return {in.operands.front()};
}

Types infer(const Nearby& /*op*/, const OpTypes& in) {
  require(operands(in, 2)[0] == in.operands[1], "needs operands of one type");
  return {in.operands[0]};
}

Operands lower(const Barrier& /*op*/, Lowering& site) {
  Operands results = site.in;
  for (Operand& result : results) result.name = site.out.fresh_name();
  site.out.write("optimization_barrier", site.in, results);
  return {results[0]};
}

}  // namespace

constinit const Rules<Barrier> Barrier::kRules = {
    .traits = kCopies,
    .infer = infer,
    .work = kNoRule,
    .evaluate = same_elements,
    .lower = lower,
    .batch = on_trailing_dims,
    .tangent = same_tangent,
    .transpose = kNoRule,
    .is_differentiable_in = only<0>,
};

constinit const Rules<Variable> Variable::kRules = {
    .traits = kCopies | kGuidesDerivative,
    .infer = same_type,
    .work = kNoRule,
    .evaluate = same_elements,
    .lower = kNoRule,
    .batch = on_trailing_dims,
    .tangent = same_tangent,
    .transpose = kNoRule,
};

constinit const Rules<Nearby> Nearby::kRules = {
    .traits = kCopies | kGuidesDerivative,
    .infer = infer,
    .work = kNoRule,
    .evaluate = same_elements,
    .lower = kNoRule,
    .batch = on_trailing_dims,
    .tangent = same_tangent,
    .transpose = kNoRule,
    .is_differentiable_in = only<0>,
};

constinit const Rules<StopGradient> StopGradient::kRules = {
    .traits = kCopies | kGuidesDerivative,
    .infer = same_type,
    .work = kNoRule,
    .evaluate = same_elements,
    .lower = kNoRule,
    .batch = on_trailing_dims,
    .tangent = kNoRule,
    .transpose = kNoRule,
    .is_differentiable_in = no_operand,
};

}  // namespace offload::ir
