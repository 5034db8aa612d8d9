// Arrays that move among hosts. The derivative of a movement is one too, so each host differentiates the sum of all
// hosts' results.
#include "core/ir/ops/common.h"

namespace offload::ir {
namespace {

using enum Collective::Operand;

Types infer(const Collective& op, const OpTypes& in) {
  const Type flag{Element::kI1, {}};
  Type x = operands(in, 6).back();
  require(in.operands == Types{index_type(), flag, index_type(), index_type(), index_type(), x}, "wrong operands");
  require(op.number >= 0 && op.number <= static_cast<int64_t>(Movement::kExchange), "no such movement");
  require(op.hosts > 0, "needs a host");
  if (op.gives_token) return {index_type()};
  if (op.movement() == Movement::kGather) x.shape.push_back(op.hosts);
  if (op.movement() == Movement::kShareSum) {
    require(x.rank() > 0 && x.shape.back() == op.hosts, "needs a slice for each host");
    x.shape.pop_back();
  }
  return {x};
}

// It has no place in the order yet. Its origin is the token of the op that it is derived from.
ValueId add_derived(Builder& b, const Collective& op, Movement movement, Values in) {
  in[kOrigin] = in[kToken];
  return b.add(Collective{static_cast<int64_t>(movement), op.hosts}, std::move(in));
}

Tangent tangent(const Collective& op, const Linearization& site) {
  Values in = site.in;
  in[kArray] = site.dense(kArray);
  return add_derived(site.b, op, op.movement(), std::move(in));
}

ValueId transpose(const Collective& op, Transposition& site) {
  const Movement adjoint = op.movement() == Movement::kGather     ? Movement::kShareSum
                           : op.movement() == Movement::kShareSum ? Movement::kGather
                                                                  : op.movement();
  // MPI cannot add 16-bit floats.
  const Element element = site.type().element;
  const ValueId cotangent = site.b.add(Convert{width(element) < 32 ? Element::kF32 : element}, {site.cotangent});
  const ValueId token = site.primal(kToken);
  const Values in = {token, site.primal(kHappens), token, site.primal(kFrom), site.primal(kTo), cotangent};
  return site.plus(site.b.add(Convert{element}, {add_derived(site.b, op, adjoint, in)}));
}

}  // namespace

constinit const Rules<Collective> Collective::kRules = {
    .traits = kForeign,
    .infer = infer,
    .work = kNoRule,
    .evaluate = kNoRule,
    .lower = kNoRule,
    .batch = kNoRule,
    .tangent = tangent,
    .transpose = transpose,
    .is_differentiable_in = only<kArray>,
};

}  // namespace offload::ir
