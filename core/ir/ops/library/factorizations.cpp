// The linear algebra that StableHLO has ops for. Only the definitions of Routines use them, after differentiation.
#include "core/ir/ops/common.h"

namespace offload::ir {
namespace {

void require_floats(const Type& x) {
  require(x.element == Element::kF32 || x.element == Element::kF64, "needs f32s or f64s");
  require(x.rank() >= 2, "needs two dimensions");
}

template <class K>
double per_element_and_row(const K& /*op*/, const Types& /*in*/, const Type& result) {
  return static_cast<double>(result.count()) * static_cast<double>(result.size(0));
}

Dims with(Dims index, int64_t row, int64_t column) {
  index[0] = row, index[1] = column;
  return index;
}

Types infer(const Cholesky& /*op*/, const OpTypes& in) {
  const Type& a = only_operand(in);
  require_floats(a);
  require(a.size(0) == a.size(1), "needs square matrices");
  return {a};
}

Tensor evaluate(const Cholesky& /*op*/, const Evaluation& site) {
  Tensor factor = site.unspecified();
  for_each_index(site.type.shape, [&](const Dims& at) {
    const int64_t i = at[0], j = at[1];
    if (i < j) return;
    Scalar rest = site.in[0][at];
    for (int64_t k = 0; k < j; ++k) site.fold(kSub, rest, site.f(kMul, factor[with(at, i, k)], factor[with(at, j, k)]));
    factor[at] = i == j ? apply(kSqrt, site.type.element, {rest}) : site.f(kDiv, rest, factor[with(at, j, j)]);
  });
  return factor;
}

// XLA sees each matrix transposed.
Operands lower(const Cholesky& /*op*/, Lowering& site) { return site.emit("cholesky", "lower = false"); }

Types infer(const TriangularSolve& /*op*/, const OpTypes& in) {
  const Type& b = operands(in, 2)[0];
  require_floats(b);
  require(in.operands[1] == Type{b.element, with(b.shape, b.size(0), b.size(0))}, "the matrices must fit");
  return {b};
}

Tensor evaluate(const TriangularSolve& op, const Evaluation& site) {
  const Tensor& a = site.in[1];
  Tensor x = site.in[0];
  const auto row = [&](int64_t step) { return op.is_lower ? step : site.type.size(0) - 1 - step; };
  for_each_index(site.type.shape, [&](const Dims& at) {
    const int64_t i = row(at[0]), j = at[1];
    Scalar& own = x[with(at, i, j)];
    for (int64_t k = 0; k < at[0]; ++k)
      site.fold(kSub, own, site.f(kMul, a[with(at, i, row(k))], x[with(at, row(k), j)]));
    if (!op.is_unit) site.fold(kDiv, own, a[with(at, i, i)]);
  });
  return x;
}

Operands lower(const TriangularSolve& op, Lowering& site) {
  std::swap(site.in[0], site.in[1]);
  return site.emit("triangular_solve", fmt::format("left_side = false, lower = {}, unit_diagonal = {}, "
                                                   "transpose_a = #stablehlo<transpose NO_TRANSPOSE>",
                                                   !op.is_lower, op.is_unit));
}

template <class K>
constexpr Rules<K> rules() {
  return {kNone, infer, per_element_and_row, evaluate, lower, on_trailing_dims, kNoRule, kNoRule};
}

}  // namespace

constinit const Rules<Cholesky> Cholesky::kRules = rules<Cholesky>();
constinit const Rules<TriangularSolve> TriangularSolve::kRules = rules<TriangularSolve>();

}  // namespace offload::ir
