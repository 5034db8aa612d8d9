// Running totals.
#include "core/ir/ops/common.h"

namespace offload::ir {
namespace {

Types infer(const CumulativeSum& /*op*/, const OpTypes& in) {
  const Type& x = only_operand(in);
  require_reducer(kAdd, x.element);
  require(x.rank() > 0, "needs a dimension");
  return {x};
}

Tensor evaluate(const CumulativeSum& /*op*/, const Evaluation& site) {
  Tensor result = site.in[0];
  for (int64_t i = 0; i < site.type.count(); ++i) {
    if (i % site.type.size(0) > 0) site.fold(kAdd, result[i], result[i - 1]);
  }
  return result;
}

ValueId transpose(const CumulativeSum& op, Transposition& site) {
  Builder& b = site.b;
  return site.plus(b.add(Reverse{{0}}, {b.add(op, {b.add(Reverse{{0}}, {site.cotangent})})}));
}

Simpler simplify(const CumulativeSum& /*op*/, const Simplification& site) {
  return site.type.size(0) <= 1 ? site.in[0] : Simpler();
}

// The totals of pairs give every other total, and each of the rest is one more addition.
ValueId expand(const CumulativeSum& op, Builder& b, const Values& in) {
  const Dims shape = b.type(in[0]).shape;
  const int64_t length = shape[0];
  if (length <= 1) return in[0];
  const int64_t columns = product(shape) / length;
  const auto rows = [&](ValueId x, int64_t start, int64_t step, int64_t count) {
    return b.add(Slice{{start, 0}, {step, 1}, {count, columns}}, {x});
  };
  const ValueId x = b.reshape(in[0], {length, columns});
  const int64_t pairs = length / 2;
  const int64_t later = (length - 1) / 2;
  const ValueId odd = expand(op, b, {b.apply(kAdd, {rows(x, 0, 2, pairs), rows(x, 1, 2, pairs)})});
  if (later == 0) return b.reshape(b.add(Concatenate{0}, {rows(x, 0, 1, 1), odd}), shape);
  const ValueId even =
      b.add(Concatenate{0}, {rows(x, 0, 1, 1), b.apply(kAdd, {rows(odd, 0, 1, later), rows(x, 2, 2, later)})});
  const auto layer = [&](ValueId totals) { return b.reshape(rows(totals, 0, 1, pairs), {1, pairs, columns}); };
  const ValueId woven = b.reshape(b.add(Concatenate{0}, {layer(even), layer(odd)}), {2 * pairs, columns});
  return b.reshape(length % 2 == 0 ? woven : b.add(Concatenate{0}, {woven, rows(even, pairs, 1, 1)}), shape);
}

}  // namespace

constinit const Rules<CumulativeSum> CumulativeSum::kRules = {
    .traits = kNone,
    .infer = infer,
    .work = per_result_element,
    .evaluate = evaluate,
    .lower = kNoRule,
    .batch = on_trailing_dims,
    .tangent = linear,
    .transpose = transpose,
    .simplify = simplify,
    .expand = expand,
};

}  // namespace offload::ir
