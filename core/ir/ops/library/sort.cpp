// Sorting and selection.
#include <cmath>

#include "core/ir/ops/common.h"

namespace offload::ir {
namespace {

Types infer(const Sort& op, const OpTypes& in) {
  const Type& keys = only_operand(in);
  require(keys.element == Element::kI32 || keys.element == Element::kI64, "needs i32s or i64s");
  require(keys.rank() > 0, "needs a dimension");
  require(op.first >= 0 && op.count >= 0 && op.count <= keys.size(0) - op.first, "the places must be in range");
  return {{op.gives_positions ? Element::kI64 : keys.element, keys.shape}};
}

double work(const Sort& /*op*/, const Types& /*in*/, const Type& result) {
  return static_cast<double>(result.count()) * std::log2(1 + static_cast<double>(result.size(0)));
}

Tensor evaluate(const Sort& op, const Evaluation& site) {
  const Tensor& keys = site.in[0];
  const int64_t length = site.type.size(0);
  Tensor result = site.unspecified();
  for (int64_t start = 0; start < site.type.count(); start += length) {
    Dims order = sequence(0, length);
    const auto key = [&](int64_t i) { return keys[start + i]; };
    if (!std::ranges::all_of(order, &Scalar::has_value, key)) continue;
    std::ranges::stable_sort(order, {}, key);
    for (int64_t i = 0; i < length; ++i) result[start + i] = op.gives_positions ? order[at(i)] : key(order[at(i)]);
  }
  return result;
}

Operands lower(const Sort& op, Lowering& site) {
  Writer& out = site.out;
  const Type key{site.operand_types[0].element, {}};
  const int64_t dimension = site.type.rank() - 1;
  Operands pairs = {out.fresh(key), out.fresh(key)};
  if (op.gives_positions) {
    site.in.push_back(out.op("iota", {}, tensor_type(site.type), fmt::format("iota_dimension = {} : i64", dimension)));
    pairs.insert(pairs.end(), {out.fresh(index_type()), out.fresh(index_type())});
  }
  Operands results = site.in;
  for (Operand& result : results) result.name = out.fresh_name();
  out.write("sort", site.in, results,
            fmt::format("dimension = {} : i64, is_stable = {}", dimension, op.gives_positions),
            out.region(pairs, [&] { return Operands{out.apply(kLt, {pairs[0], pairs[1]}, key)}; }));
  return {results.back()};
}

Simpler simplify(const Sort& op, const Simplification& site) {
  if (site.type.size(0) > 1) return std::nullopt;
  return op.gives_positions ? site.b.zeros(site.type) : site.in[0];
}

}  // namespace

constinit const Rules<Sort> Sort::kRules = {
    .traits = kNone,
    .infer = infer,
    .work = work,
    .evaluate = evaluate,
    .lower = lower,
    .batch = on_trailing_dims,
    .tangent = kNoRule,
    .transpose = kNoRule,
    .simplify = simplify,
};

}  // namespace offload::ir
