// The routines that StableHLO has ops for. Only the definitions of Routines use them, after differentiation.
#include <cmath>
#include <complex>
#include <numbers>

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
    for (int64_t k = 0; k < at[0]; ++k) site.fold(kSub, own, site.f(kMul, a[with(at, i, row(k))], x[with(at, row(k), j)]));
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

Types infer(const Fourier& /*op*/, const OpTypes& in) {
  const Type& x = only_operand(in);
  require_floats(x);
  require(x.size(0) == 2, "needs two parts for each number");
  return {x};
}

Tensor evaluate(const Fourier& op, const Evaluation& site) {
  const Element element = site.type.element;
  const int64_t length = site.type.size(1);
  const double turn = (op.is_inverse ? 2 : -2) * std::numbers::pi / static_cast<double>(length);
  return site.tabulate([&](const Dims& at) -> Scalar {
    std::complex<double> total;
    for (int64_t k = 0; k < length; ++k) {
      const Scalar re = site.in[0][with(at, 0, k)], im = site.in[0][with(at, 1, k)];
      if (!re || !im) return std::nullopt;
      total += std::complex(float_value(element, *re), float_value(element, *im)) *
               std::polar(1.0, turn * static_cast<double>(k * at[1] % length));
    }
    const double part = (at[0] == 0 ? total.real() : total.imag()) / static_cast<double>(op.is_inverse ? length : 1);
    return rounded(element, part);
  });
}

Operands lower(const Fourier& op, Lowering& site) {
  Writer& out = site.out;
  const Element element = site.type.element;
  Dims shape = site.type.shape;
  shape[0] = 1;
  const std::string column = tensor_type({element, shape});
  const std::string plane = tensor_type({element, {shape.begin() + 1, shape.end()}});
  const std::string numbers = fmt::format("{}complex<{}>>", plane.substr(0, plane.rfind('f')), name(element));
  const auto part = [&](int64_t k) {
    Dims start(shape.size()), limit = shape;
    start[0] = k, limit[0] = k + 1;
    const std::string box = fmt::format("start_indices = {}, limit_indices = {}, strides = {}", size_array(start),
                                        size_array(limit), size_array(Dims(shape.size(), 1)));
    return out.op("reshape", {out.op("slice", site.in, column, box)}, plane);
  };
  const Operand spectrum = out.op("fft", {out.op("complex", {part(0), part(1)}, numbers)}, numbers,
                                  fmt::format("fft_type = #stablehlo<fft_type {}>, fft_length = {}",
                                              op.is_inverse ? "IFFT" : "FFT", array({shape[1]})));
  const auto taken = [&](std::string_view which) { return out.op("reshape", {out.op(which, {spectrum}, plane)}, column); };
  site.in = {taken("real"), taken("imag")};
  return site.emit("concatenate", fmt::format("dimension = {} : i64", site.type.rank() - 1));
}

template <class K>
constexpr Rules<K> rules() {
  return {kNone, infer, per_element_and_row, evaluate, lower, on_trailing_dims, kNoRule, kNoRule};
}

}  // namespace

constinit const Rules<Cholesky> Cholesky::kRules = rules<Cholesky>();
constinit const Rules<TriangularSolve> TriangularSolve::kRules = rules<TriangularSolve>();
constinit const Rules<Fourier> Fourier::kRules = rules<Fourier>();

}  // namespace offload::ir
