// The ops without operands.
#include "core/ir/ops/common.h"

namespace offload::ir {
namespace {

Types infer(const Constant& op, const OpTypes& in) {
  operands(in, 0);
  require(std::ssize(op.bits) == op.type.count(), "wrong number of elements");
  const auto is_canonical = [&](int64_t value) { return canonical_bits(op.type.element, value) == value; };
  require(std::ranges::all_of(op.bits, is_canonical), "bits out of range");
  return {op.type};
}

Tensor evaluate(const Constant& op, const Evaluation& site) { return {site.type, {op.bits.begin(), op.bits.end()}}; }

Operands lower(const Constant& op, Lowering& site) { return {site.out.constant(op)}; }

Types infer(const Undefined& op, const OpTypes& in) {
  operands(in, 0);
  return {op.type};
}

Operands lower(const Undefined& op, Lowering& site) {
  const Operand zero = site.out.scalar(op.type.element, 0);
  return {site.out.op("broadcast_in_dim", Operands{zero}, tensor_type(op.type), "broadcast_dimensions = " + array({}))};
}

ValueId expand(const Undefined& op, Builder& b, const Values& /*in*/) { return b.zeros(op.type); }

Tensor evaluate(const Undefined& op, const Evaluation& /*site*/) { return Tensor::filled(op.type, 0); }

Types infer(const Iota& op, const OpTypes& in) {
  operands(in, 0);
  require_increasing({op.dim}, std::ssize(op.shape));
  return {{Element::kI64, op.shape}};
}

Tensor evaluate(const Iota& op, const Evaluation& site) {
  return site.tabulate([&](const Dims& i) { return i[at(op.dim)]; });
}

Operands lower(const Iota& op, Lowering& site) {
  return site.emit("iota", fmt::format("iota_dimension = {} : i64", site.type.rank() - 1 - op.dim));
}

}  // namespace

constinit const Rules<Constant> Constant::kRules = {
    .traits = kCopies,
    .infer = infer,
    .work = kNoRule,
    .evaluate = evaluate,
    .lower = lower,
    .batch = kNoRule,
    .tangent = kNoRule,
    .transpose = kNoRule,
};

constinit const Rules<Undefined> Undefined::kRules = {
    .traits = kCopies,
    .infer = infer,
    .work = kNoRule,
    .evaluate = evaluate,
    .lower = lower,
    .batch = kNoRule,
    .tangent = kNoRule,
    .transpose = kNoRule,
    .expand = expand,
};

constinit const Rules<Iota> Iota::kRules = {
    .traits = kNone,
    .infer = infer,
    .work = kNoRule,
    .evaluate = evaluate,
    .lower = lower,
    .batch = kNoRule,
    .tangent = kNoRule,
    .transpose = kNoRule,
};

}  // namespace offload::ir
