#include "core/ir/rules/scalars.h"

#include <algorithm>
#include <cmath>

namespace offload::ir {
namespace {

using enum Function;

double maximum(double a, double b) {
  if (std::isnan(a) || std::isnan(b)) return NAN;
  return a == b ? (std::signbit(a) ? b : a) : std::max(a, b);
}

double apply_to_floats(Function function, const std::vector<double>& x) {
  const double a = x.front();
  const double b = x.back();
  // clang-format off
  switch (function) {
    case kAdd: case kFastAdd: return a + b;
    case kSub: return a - b;
    case kMul: return a * b;
    case kScale: return a == 0 || b == 0 ? 0 : a * b;
    case kMulAdd: case kFma: return std::fma(a, x[1], b);
    case kDiv: return a / b;
    case kRem: return std::fmod(a, b);
    case kMax: return maximum(a, b);
    case kMin: return -maximum(-a, -b);
    case kNeg: return -a;
    case kAbs: return std::abs(a);
    case kEq: return a == b ? 1 : 0;
    case kLt: return a < b ? 1 : 0;
    case kLe: return a <= b ? 1 : 0;
    case kFloor: return std::floor(a);
    case kCeil: return std::ceil(a);
    case kRound: return std::nearbyint(a);
    case kSqrt: return std::sqrt(a);
    case kExp: return std::exp(a);
    case kExpm1: return std::expm1(a);
    case kLog: return std::log(a);
    case kLog1p: return std::log1p(a);
    case kSin: return std::sin(a);
    case kCos: return std::cos(a);
    case kTan: return std::tan(a);
    case kTanh: return std::tanh(a);
    case kAtan: return std::atan(a);
    case kAtan2: return std::atan2(a, b);
    case kPow: return std::pow(a, b);
    default: throw Error(std::string(name(function)) + " does not take floats");
  }
  // clang-format on
}

// The operand that decides the result by itself, such as false for `and`.
Scalar absorbing(Function function, Element element) {
  if (function == kAnd || function == kScale || (function == kMul && !is_float(element))) return 0;
  return function == kOr ? Scalar(canonical_bits(element, -1)) : Scalar();
}

}  // namespace

int64_t rounded(Element element, double value) {
  if (width(element) > 16 || !std::isfinite(value) || value == 0) return float_bits(element, value);
  const int lowest_exponent = element == Element::kF16 ? -14 : -126;
  const int unit = std::max(std::ilogb(value), lowest_exponent) - fraction_width(element);
  const double nearest = std::ldexp(std::nearbyint(std::ldexp(value, -unit)), unit);
  const bool overflows = std::abs(nearest) >= std::ldexp(1.0, 2 - lowest_exponent);
  return float_bits(element, overflows ? std::copysign(INFINITY, value) : nearest);
}

Scalar apply(Function function, Element element, const std::vector<Scalar>& operands) {
  if (function == kSelect) {
    if (!operands[0]) return operands[1] == operands[2] ? operands[1] : Scalar();
    return operands[0] == 1 ? operands[1] : operands[2];
  }
  std::vector<int64_t> bits;
  for (const Scalar& operand : operands) {
    if (operand) bits.push_back(*operand);
  }
  if (bits.size() < operands.size()) {
    const Scalar decisive = absorbing(function, element);
    return std::ranges::count(operands, decisive) > 0 ? decisive : Scalar();
  }
  if (!is_float(element)) return apply_to_integers(function, element, bits);
  std::vector<double> values(bits.size());
  std::ranges::transform(bits, values.begin(), [&](int64_t x) { return float_value(element, x); });
  const double result = apply_to_floats(function, values);
  return info(function).comparison.empty() ? rounded(element, result) : static_cast<int64_t>(result);
}

Scalar convert(const Convert& op, Element from, Scalar x) {
  if (!x) return x;
  if (!is_float(from)) {
    const uint64_t magnitude = zero_extend(from, *x);
    if (!is_float(op.element)) return canonical_bits(op.element, op.is_unsigned ? static_cast<int64_t>(magnitude) : *x);
    // Going through a double would round twice.
    if (op.element == Element::kF32) {
      return float_bits(op.element, op.is_unsigned ? static_cast<float>(magnitude) : static_cast<float>(*x));
    }
    return rounded(op.element, op.is_unsigned ? static_cast<double>(magnitude) : static_cast<double>(*x));
  }
  const double value = float_value(from, *x);
  if (is_float(op.element)) return rounded(op.element, value);
  const double whole = std::trunc(value);
  const double limit = std::ldexp(1.0, width(op.element) - (op.is_unsigned ? 0 : 1));
  const bool fits = whole < limit && whole >= (op.is_unsigned ? 0 : -limit);
  if (!fits) return std::nullopt;
  return canonical_bits(
      op.element, op.is_unsigned ? static_cast<int64_t>(static_cast<uint64_t>(whole)) : static_cast<int64_t>(whole));
}

Tensor reinterpret(const Tensor& x, const Type& type) {
  const int from = width(x.type.element);
  const int to = width(type.element);
  Tensor result = Tensor::filled(type, 0);
  for (int64_t bit = 0; bit < type.count() * to; bit += std::min(from, to)) {
    const Scalar piece = x[bit / from];
    Scalar& whole = result[bit / to];
    if (!piece || !whole) {
      whole.reset();
      continue;
    }
    const uint64_t placed = zero_extend(x.type.element, *piece) >> (bit % from) << (bit % to);
    whole = canonical_bits(type.element, static_cast<int64_t>(zero_extend(type.element, *whole) | placed));
  }
  return result;
}

}  // namespace offload::ir
