// The ops that rearrange all of an array's elements.
#include "core/ir/ops/common.h"

namespace offload::ir {
namespace {

Types infer(const Reshape& op, const OpTypes& in) {
  require(only_operand(in).count() == product(op.shape), "the number of elements changes");
  return {{only_operand(in).element, op.shape}};
}

Operands lower(const Reshape& /*op*/, Lowering& site) { return site.emit("reshape"); }

ValueId batch(const Reshape& op, const Batching& site) { return site.add(Reshape{join(op.shape, site.lanes)}); }

ValueId transpose(const Reshape& /*op*/, Transposition& site) {
  return site.plus(site.b.reshape(site.cotangent, site.type().shape));
}

Simpler simplify(const Reshape& op, const Simplification& site) {
  if (const Op* inner = site.graph().defined_by<Reshape>(site.in[0])) return site.b.add(op, inner->operands);
  if (const Op* inner = site.graph().defined_by<Constant>(site.in[0])) {
    return site.b.add(Constant{site.type, inner->as<Constant>()->bits});
  }
  return site.rearranged(site.operand_type(0) == site.type);
}

Types infer(const Broadcast& op, const OpTypes& in) {
  require_increasing(op.dims, std::ssize(op.shape));
  require(only_operand(in).shape == pick(op.shape, op.dims), "the operand's sizes must be kept");
  return {{only_operand(in).element, op.shape}};
}

Tensor evaluate(const Broadcast& op, const Evaluation& site) {
  return site.tabulate([&](const Dims& i) { return site.in[0][pick(i, op.dims)]; });
}

Operands lower(const Broadcast& op, Lowering& site) {
  return site.emit("broadcast_in_dim", "broadcast_dimensions = " + array(mirror(op.dims, site.type.rank())));
}

ValueId batch(const Broadcast& op, const Batching& site) {
  const Dims added = sequence(std::ssize(op.shape), std::ssize(site.lanes));
  return site.add(Broadcast{join(op.shape, site.lanes), join(op.dims, added)});
}

ValueId transpose(const Broadcast& op, Transposition& site) {
  return site.plus(site.b.add(Reduce{kAdd, other_dims(op.dims, std::ssize(op.shape))}, {site.cotangent}));
}

Simpler simplify(const Broadcast& op, const Simplification& site) {
  if (site.operand_type(0) == site.type) return site.in[0];
  const Op* inner = site.graph().defined_by<Broadcast>(site.in[0]);
  if (!inner) return std::nullopt;
  return site.b.add(Broadcast{op.shape, pick(op.dims, inner->as<Broadcast>()->dims)}, inner->operands);
}

Types infer(const Transpose& op, const OpTypes& in) {
  const Type& x = only_operand(in);
  require(std::ranges::is_permutation(op.order, sequence(0, x.rank())), "not a permutation");
  return {{x.element, pick(x.shape, op.order)}};
}

Tensor evaluate(const Transpose& op, const Evaluation& site) {
  Tensor result = site.unspecified();
  for_each_index(site.in[0].type.shape, [&](const Dims& i) { result[pick(i, op.order)] = site.in[0][i]; });
  return result;
}

Operands lower(const Transpose& op, Lowering& site) {
  return site.emit("transpose", "permutation = " + array(mirror(op.order, site.type.rank())));
}

ValueId batch(const Transpose& op, const Batching& site) {
  return site.add(Transpose{join(op.order, sequence(std::ssize(op.order), std::ssize(site.lanes)))});
}

ValueId transpose(const Transpose& op, Transposition& site) {
  Transpose inverse = op;
  for (int64_t d = 0; const int64_t from : op.order) inverse.order[at(from)] = d++;
  return site.plus(site.b.add(inverse, {site.cotangent}));
}

Simpler simplify(const Transpose& op, const Simplification& site) {
  if (const Op* inner = site.graph().defined_by<Transpose>(site.in[0])) {
    return site.b.add(Transpose{pick(inner->as<Transpose>()->order, op.order)}, inner->operands);
  }
  return site.rearranged(std::ranges::is_sorted(op.order));
}

Types infer(const Reverse& op, const OpTypes& in) {
  require_increasing(op.dims, only_operand(in).rank());
  return in.operands;
}

Tensor evaluate(const Reverse& op, const Evaluation& site) {
  return site.tabulate([&](Dims i) {
    for (const int64_t d : op.dims) i[at(d)] = site.type.size(d) - 1 - i[at(d)];
    return site.in[0][i];
  });
}

Operands lower(const Reverse& op, Lowering& site) {
  return site.emit("reverse", "dimensions = " + array(mirror(op.dims, site.type.rank())));
}

ValueId transpose(const Reverse& op, Transposition& site) { return site.plus(site.b.add(op, {site.cotangent})); }

Simpler simplify(const Reverse& op, const Simplification& site) { return site.rearranged(op.dims.empty()); }

}  // namespace

constinit const Rules<Reshape> Reshape::kRules = {
    .traits = kCopies,
    .infer = infer,
    .work = kNoRule,
    .evaluate = same_elements,
    .lower = lower,
    .batch = batch,
    .tangent = linear,
    .transpose = transpose,
    .simplify = simplify,
};

constinit const Rules<Broadcast> Broadcast::kRules = {
    .traits = kCopies,
    .infer = infer,
    .work = kNoRule,
    .evaluate = evaluate,
    .lower = lower,
    .batch = batch,
    .tangent = linear,
    .transpose = transpose,
    .simplify = simplify,
};

constinit const Rules<Transpose> Transpose::kRules = {
    .traits = kCopies,
    .infer = infer,
    .work = kNoRule,
    .evaluate = evaluate,
    .lower = lower,
    .batch = batch,
    .tangent = linear,
    .transpose = transpose,
    .simplify = simplify,
};

constinit const Rules<Reverse> Reverse::kRules = {
    .traits = kCopies,
    .infer = infer,
    .work = kNoRule,
    .evaluate = evaluate,
    .lower = lower,
    .batch = on_trailing_dims,
    .tangent = linear,
    .transpose = transpose,
    .simplify = simplify,
};

}  // namespace offload::ir
