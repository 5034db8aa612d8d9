// Matrix products.
#include <fmt/ranges.h>

#include "core/ir/ops/common.h"

namespace offload::ir {
namespace {

Types infer(const Dot& /*op*/, const OpTypes& in) {
  const bool has_depth = in.operands.size() == 3 && in.operands[2] == index_type();
  const Type& a = operands(in, has_depth ? 3 : 2)[0];
  Type result = in.operands[1];
  require(a.rank() >= 2 && a.rank() == result.rank(), "needs matrices");
  require(a.element == result.element && a.element != Element::kI1, "needs numbers of one type");
  require(a.size(1) == result.size(0), "inner sizes differ");
  require(std::equal(a.shape.begin() + 2, a.shape.end(), result.shape.begin() + 2), "batch sizes differ");
  result.shape[0] = a.size(0);
  return {result};
}

double work(const Dot& /*op*/, const Types& in, const Type& result) {
  return static_cast<double>(result.count()) * static_cast<double>(in[0].size(1));
}

Tensor evaluate(const Dot& /*op*/, const Evaluation& site) {
  const Scalar depth = site.in.size() > 2 ? site.in[2][0] : site.in[0].type.size(1);
  if (!depth) return site.unspecified();
  return site.tabulate([&](const Dims& i) {
    Scalar total = 0;
    Dims left = i;
    Dims right = i;
    for (int64_t k = 0; k < std::min(*depth, site.in[0].type.size(1)); ++k) {
      left[1] = right[0] = k;
      site.fold(kAdd, total, site.f(kMul, site.in[0][left], site.in[1][right]));
    }
    return total;
  });
}

// Reversing the dimensions transposes each matrix, and (A B)' is B' A'.
Operands lower(const Dot& /*op*/, Lowering& site) {
  require(site.in.size() == 2, "XLA has no product of a run-time depth");
  const int64_t shared = site.type.rank() - 2;
  std::swap(site.in[0], site.in[1]);
  return site.emit("dot_general",
                   fmt::format("dot_dimension_numbers = #stablehlo.dot<lhs_batching_dimensions = [{0}], "
                               "rhs_batching_dimensions = [{0}], lhs_contracting_dimensions = [{1}], "
                               "rhs_contracting_dimensions = [{2}]>, {3}",
                               fmt::join(sequence(0, shared), ", "), shared + 1, shared, site.precision()));
}

// If the lanes share the left matrix, their columns go side by side in one product.
ValueId batch(const Dot& op, const Batching& site) {
  const Type& right = site.operand_type(1);
  if (site.varies(0) || right.rank() > 2) return site.add(op);
  const ValueId columns = site.b.reshape(site.operand(1), {right.size(0), right.size(1) * product(site.lanes)});
  return site.b.reshape(site.b.add(op, {site.operand(0), columns}), join(site.result_type().shape, site.lanes));
}

// Masking the unused columns is cheap beside the product.
ValueId transpose(const Dot& op, Transposition& site) {
  Builder& b = site.b;
  const auto masked = [&](ValueId x) { return b.add(MaskUnused{1}, {x, site.cotangent}); };
  const auto flipped = [&](ValueId x) {
    return b.add(Transpose{join({1, 0}, sequence(2, b.type(x).rank() - 2))}, {x});
  };
  if (site.operand == 0) return site.plus(b.add(op, {site.cotangent, flipped(masked(site.primal(1)))}));
  return site.plus(masked(b.add(op, {flipped(site.primal(0)), site.cotangent})));
}

Simpler simplify(const Dot& /*op*/, const Simplification& site) {
  return site.operand_type(0).count() == 0 ? site.b.zeros(site.type) : Simpler();
}

}  // namespace

constinit const Rules<Dot> Dot::kRules = {
    .traits = kProduct,
    .infer = infer,
    .work = work,
    .evaluate = evaluate,
    .lower = lower,
    .batch = batch,
    .tangent = bilinear,
    .transpose = transpose,
    .simplify = simplify,
};

}  // namespace offload::ir
