// Fourier transforms.
#include <cmath>
#include <complex>
#include <numbers>

#include "core/ir/ops/common.h"

namespace offload::ir {
namespace {

bool takes_reals(const Fourier& op) { return op.real_length > 0 && !op.is_inverse; }
bool gives_reals(const Fourier& op) { return op.real_length > 0 && op.is_inverse; }

// The dimensions of an array of numbers, or of an index into one.
Dims without_parts(const Dims& dims, bool is_real) { return {dims.begin() + (is_real ? 0 : 1), dims.end()}; }

Dims signal_lengths(const Fourier& op, const Type& operand) {
  Dims lengths = without_parts(operand.shape, takes_reals(op));
  lengths.resize(at(op.dims));
  if (op.real_length > 0) lengths[0] = op.real_length;
  return lengths;
}

Types infer(const Fourier& op, const OpTypes& in) {
  const Type& x = only_operand(in);
  require(x.element == Element::kF32 || x.element == Element::kF64, "needs f32s or f64s");
  require(takes_reals(op) || (x.rank() > 0 && x.size(0) == 2), "needs two parts for each number");
  Dims shape = without_parts(x.shape, takes_reals(op));
  require(op.dims >= 1 && op.dims <= std::min<int64_t>(3, std::ssize(shape)), "needs one to three dimensions");
  if (op.real_length != 0) {
    const int64_t half = op.real_length / 2 + 1;
    require(op.real_length > 0 && shape[0] == (op.is_inverse ? half : op.real_length), "the length must fit");
    shape[0] = op.is_inverse ? op.real_length : half;
  }
  return {{x.element, gives_reals(op) ? shape : join({2}, shape)}};
}

double work(const Fourier& op, const Types& in, const Type& result) {
  return 2 * static_cast<double>(result.count()) *
         std::log2(1 + static_cast<double>(product(signal_lengths(op, in[0]))));
}

// Whether an element of half a spectrum stands for its conjugate too.
bool is_paired(const Fourier& op, int64_t k) { return k > 0 && 2 * k < op.real_length; }

Tensor evaluate(const Fourier& op, const Evaluation& site) {
  const Tensor& x = site.in[0];
  if (!std::ranges::all_of(x.elements, &Scalar::has_value)) return site.unspecified();
  const Dims lengths = signal_lengths(op, x.type);
  Dims terms = without_parts(x.type.shape, takes_reals(op));
  terms.resize(lengths.size());
  const auto value = [&](const Dims& i) { return float_value(x.type.element, x[i].value()); };
  return site.tabulate([&](const Dims& index) {
    const Dims own = without_parts(index, gives_reals(op));
    std::complex<double> total;
    for_each_index(terms, [&](const Dims& k) {
      double turns = 0;
      for (size_t d = 0; d < k.size(); ++d)
        turns += static_cast<double>(k[d] * own[d]) / static_cast<double>(lengths[d]);
      const Dims i = join(k, std::span(own).subspan(k.size()));
      const auto term =
          takes_reals(op) ? std::complex(value(i)) : std::complex(value(join({0}, i)), value(join({1}, i)));
      total += term * std::polar(gives_reals(op) && is_paired(op, k[0]) ? 2.0 : 1.0,
                                 (op.is_inverse ? 2 : -2) * std::numbers::pi * turns);
    });
    if (op.is_inverse) total /= static_cast<double>(product(lengths));
    return rounded(x.type.element, gives_reals(op) || index[0] == 0 ? total.real() : total.imag());
  });
}

// The types that stand between an array of pairs and StableHLO's array of complex numbers.
struct ComplexTypes {
  std::string column, plane, numbers;

  explicit ComplexTypes(const Type& pairs)
      : column(tensor_type({pairs.element, join({1}, without_parts(pairs.shape, false))})),
        plane(tensor_type({pairs.element, without_parts(pairs.shape, false)})),
        numbers(fmt::format("{}complex<{}>>", plane.substr(0, plane.rfind('f')), name(pairs.element))) {}
};

Operand to_complex(Writer& out, const Operand& pairs, const Type& type) {
  const ComplexTypes types(type);
  const auto part = [&](int64_t k) {
    Dims start(type.shape.size()), limit = type.shape;
    start[0] = k, limit[0] = k + 1;
    const std::string box = fmt::format("start_indices = {}, limit_indices = {}, strides = {}", size_array(start),
                                        size_array(limit), size_array(Dims(start.size(), 1)));
    return out.op("reshape", {out.op("slice", {pairs}, types.column, box)}, types.plane);
  };
  return out.op("complex", {part(0), part(1)}, types.numbers);
}

Operands lower(const Fourier& op, Lowering& site) {
  Writer& out = site.out;
  const std::string options =
      fmt::format("fft_type = #stablehlo<fft_type {}{}FFT>, fft_length = {}", op.is_inverse ? "I" : "",
                  op.real_length > 0 ? "R" : "", size_array(signal_lengths(op, site.operand_types[0])));
  if (!takes_reals(op)) site.in = {to_complex(out, site.in[0], site.operand_types[0])};
  if (gives_reals(op)) return site.emit("fft", options);
  const ComplexTypes types(site.type);
  const Operand numbers = out.op("fft", site.in, types.numbers, options);
  const auto part = [&](std::string_view which) {
    return out.op("reshape", {out.op(which, {numbers}, types.plane)}, types.column);
  };
  site.in = {part("real"), part("imag")};
  return site.emit("concatenate", fmt::format("dimension = {} : i64", site.type.rank() - 1));
}

// The adjoint is the opposite transform, but for a scale.
ValueId transpose(const Fourier& op, Transposition& site) {
  Builder& b = site.b;
  const Fourier opposite{!op.is_inverse, op.dims, op.real_length};
  const auto scaled = [&](ValueId spectrum) {
    const Type& type = b.type(spectrum);
    const auto whole = static_cast<double>(product(signal_lengths(op, site.type())));
    const auto factor = [&](double share) {
      return b.constant(type.element, rounded(type.element, op.is_inverse ? 1 / share : share));
    };
    const ValueId k = b.add(Iota{type.shape, 1});
    const ValueId paired =
        b.apply(kAnd, {b.apply(kLt, {b.integer(0), k}), b.apply(kLt, {k, b.integer((op.real_length + 1) / 2)})});
    return b.apply(kMul,
                   {spectrum, op.real_length > 0 ? b.select(paired, factor(whole / 2), factor(whole)) : factor(whole)});
  };
  return site.plus(op.is_inverse ? scaled(b.add(opposite, {site.cotangent}))
                                 : b.add(opposite, {scaled(site.cotangent)}));
}

}  // namespace

constinit const Rules<Fourier> Fourier::kRules = {
    .traits = kNone,
    .infer = infer,
    .work = work,
    .evaluate = evaluate,
    .lower = lower,
    .batch = on_trailing_dims,
    .tangent = linear,
    .transpose = transpose,
};

}  // namespace offload::ir
