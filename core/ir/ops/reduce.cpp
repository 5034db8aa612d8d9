// Reductions over whole dimensions.
#include "core/ir/ops/common.h"

namespace offload::ir {
namespace {

Types infer(const Reduce& op, const OpTypes& in) {
  const Type& x = only_operand(in);
  require_reducer(op.function, x.element);
  require_increasing(op.dims, x.rank());
  return {{x.element, pick(x.shape, other_dims(op.dims, x.rank()))}};
}

Tensor evaluate(const Reduce& op, const Evaluation& site) {
  const Tensor& x = site.in[0];
  const Dims kept = other_dims(op.dims, x.type.rank());
  Tensor result = Tensor::filled(site.type, identity(op.function, site.type.element));
  for_each_index(x.type.shape, [&](const Dims& i) { site.fold(op.function, result[pick(i, kept)], x[i]); });
  return result;
}

Operands lower(const Reduce& op, Lowering& site) {
  return site.emit_reduction("reduce", op.function,
                             "dimensions = " + array(mirror(op.dims, site.operand_types[0].rank())));
}

// Repeats what has the result's shape along the dimensions that were folded away.
ValueId spread(const Reduce& op, Builder& b, ValueId folded, const Type& operand) {
  return b.add(Broadcast{operand.shape, other_dims(op.dims, operand.rank())}, {folded});
}

// The mean over the elements that attain a maximum or a minimum.
ValueId extremum_tangent(const Reduce& op, const Linearization& site) {
  Builder& b = site.b;
  const ValueId x = site.in[0];
  const ValueId is_equal = site.f(kEq, x, spread(op, b, site.result, b.type(x)));
  const ValueId attains = site.f(kOr, is_equal, site.f(kNot, site.f(kEq, x, x)));
  // A narrower float could not count them.
  const Element element = b.type(x).element;
  const Element wide = element == Element::kF64 ? element : Element::kF32;
  const ValueId count = b.add(Reduce{kAdd, op.dims}, {b.select(attains, b.real(wide, 1), b.real(wide, 0))});
  const ValueId share = b.add(Convert{element}, {site.f(kDiv, b.real(wide, 1), count)});
  return site.f(kScale, b.add(Reduce{kAdd, op.dims}, {b.select(attains, site.dense(0), site.number(0))}), share);
}

// Dividing the product by a factor fails at zeros, so the halves are multiplied together until one factor is left.
ValueId product_tangent(const Reduce& op, const Linearization& site) {
  Builder& b = site.b;
  const int64_t rows = b.type(site.result).count();
  const auto as_rows = [&](ValueId x) {
    const Transpose folded_last{join(other_dims(op.dims, b.type(x).rank()), op.dims)};
    return b.reshape(b.add(folded_last, {x}), {rows, b.type(x).count() / rows});
  };
  ValueId value = as_rows(site.in[0]);
  ValueId slope = as_rows(site.dense(0));
  for (int64_t n = b.type(value).size(1); n > 1; n -= n / 2) {
    const auto part = [&](ValueId x, int64_t k, int64_t size) {
      return b.add(Slice{{0, k * (n / 2)}, {1, 1}, {rows, size}}, {x});
    };
    const auto half = [&](ValueId x, int64_t k) { return part(x, k, n / 2); };
    const auto with_rest = [&](ValueId pairs, ValueId x) {
      return n % 2 == 0 ? pairs : b.add(Concatenate{1}, {pairs, part(x, 2, 1)});
    };
    const auto term = [&](int64_t k) { return site.f(kScale, half(slope, k), half(value, 1 - k)); };
    slope = with_rest(site.f(kAdd, term(0), term(1)), slope);
    value = with_rest(site.f(kMul, half(value, 0), half(value, 1)), value);
  }
  return b.reshape(slope, b.type(site.result).shape);
}

Tangent tangent(const Reduce& op, const Linearization& site) {
  if (op.function == kAdd) return linear(op, site);
  return op.function == kMul ? product_tangent(op, site) : extremum_tangent(op, site);
}

ValueId transpose(const Reduce& op, Transposition& site) {
  return site.plus(spread(op, site.b, site.cotangent, site.type()));
}

Simpler simplify(const Reduce& op, const Simplification& site) {
  const auto neutral = identity(op.function, site.type.element);
  const int64_t count = site.operand_type(0).count();
  if (count == 0 || site.graph().splat(site.in[0]) == neutral) return site.b.splat(site.type, neutral.value_or(0));
  const bool picks_one = op.function == kMin || op.function == kMax;
  if (const auto bits = picks_one ? site.graph().splat(site.in[0]) : std::nullopt)
    return site.b.splat(site.type, *bits);
  return count == site.type.count() ? site.b.reshape(site.in[0], site.type.shape) : Simpler();
}

}  // namespace

constinit const Rules<Reduce> Reduce::kRules = {
    .traits = kNone,
    .infer = infer,
    .work = per_element_of<0>,
    .evaluate = evaluate,
    .lower = lower,
    .batch = on_trailing_dims,
    .tangent = tangent,
    .transpose = transpose,
    .simplify = simplify,
};

}  // namespace offload::ir
