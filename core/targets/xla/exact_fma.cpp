// After Boldo and Melquiond, "Emulation of FMA and correctly rounded sums" (2008).
#include "core/targets/xla/exact_fma.h"

#include <cmath>
#include <utility>

namespace offload::xla {
namespace {

using namespace ir;
using enum Function;

// A rounded result, and what the rounding has lost.
using Exact = std::pair<ValueId, ValueId>;

class Emulation {
 public:
  explicit Emulation(Builder& b) : b_(b) {}

  // The product of two f32s is exact as an f64.
  ValueId of_singles(ValueId x, ValueId y, ValueId z) {
    const auto wide = [&](ValueId value) { return b_.add(Convert{Element::kF64}, {value}); };
    return b_.add(Convert{Element::kF32}, {odd_sum(f(kMul, wide(x), wide(y)), wide(z))});
  }

  // Powers of two keep the parts of the product within the normal range.
  ValueId of_doubles(ValueId x, ValueId y, ValueId z) {
    const ValueId is_ordered = f(kLt, f(kAbs, x), f(kAbs, y));
    const ValueId small = b_.select(is_ordered, x, y);
    const ValueId large = b_.select(is_ordered, y, x);
    const ValueId size = f(kAbs, f(kMul, x, y));
    const auto factor = [&](ValueId applies, double scale) { return b_.select(applies, number(scale), number(1)); };
    const ValueId down = factor(f(kLt, number(0x1p1000), f(kMax, size, f(kAbs, z))), 0x1p-8);
    const ValueId up = factor(f(kAnd, is_below(size, 0x1p-900), is_below(z, 0x1p-800)), 0x1p200);
    const ValueId balance = factor(f(kAnd, is_below(small, 0x1p-900), is_above(large, 1)), 0x1p200);

    const auto [product, product_error] =
        exact_product(f(kMul, small, f(kMul, up, balance)), f(kMul, large, f(kDiv, down, balance)));
    // Beside a huge product, only the sign of a small z matters.
    const auto [sum, sum_error] = exact_sum(product, f(kMul, z, b_.select(is_above(z, 1), down, up)));
    const ValueId rest = odd_sum(product_error, sum_error);
    const ValueId total = b_.select(f(kAnd, is_finite(sum), is_above(rest, 0)), f(kAdd, sum, rest), sum);
    const ValueId result = b_.select(is_finite(z), f(kDiv, total, f(kMul, down, up)), z);
    return b_.select(f(kAnd, is_finite(x), is_finite(y)), result, f(kAdd, f(kMul, x, y), z));
  }

 private:
  ValueId f(Function function, auto... operands) { return b_.apply(function, {operands...}); }
  ValueId number(double value) { return b_.real(Element::kF64, value); }
  ValueId is_below(ValueId x, double limit) { return b_.apply(kLt, {b_.apply(kAbs, {x}), number(limit)}); }
  ValueId is_above(ValueId x, double limit) { return b_.apply(kLt, {number(limit), b_.apply(kAbs, {x})}); }
  ValueId is_finite(ValueId x) { return is_below(x, INFINITY); }
  ValueId bits(ValueId x) { return b_.add(Bitcast{Element::kI64}, {x}); }
  ValueId from_bits(ValueId x) { return b_.add(Bitcast{Element::kF64}, {x}); }

  Exact exact_sum(ValueId x, ValueId y) {
    const ValueId sum = f(kAdd, x, y);
    const ValueId part = f(kSub, sum, x);
    return {sum, f(kAdd, f(kSub, x, f(kSub, sum, part)), f(kSub, y, part))};
  }

  // Two halves of at most 26 bits each, or 27 for the lower if `rounds` is false. Rounding could overflow.
  Exact split(ValueId x, bool rounds) {
    constexpr int64_t kUnit = int64_t{1} << 27;
    const ValueId high = from_bits(f(kAnd, f(kAdd, bits(x), b_.integer(rounds ? kUnit / 2 : 0)), b_.integer(-kUnit)));
    return {high, f(kSub, x, high)};
  }

  // Dekker's product. Each product of halves is exact.
  Exact exact_product(ValueId small, ValueId large) {
    const ValueId product = f(kMul, small, large);
    const auto [small_high, small_low] = split(small, true);
    const auto [large_high, large_low] = split(large, false);
    ValueId error = f(kSub, f(kMul, small_high, large_high), product);
    error = f(kAdd, error, f(kMul, small_high, large_low));
    error = f(kAdd, error, f(kMul, small_low, large_high));
    return {product, f(kAdd, error, f(kMul, small_low, large_low))};
  }

  // The sum, or its neighbour with an odd last bit if it is inexact. Rounding that again is as good as rounding once.
  ValueId odd_sum(ValueId x, ValueId y) {
    const auto [sum, error] = exact_sum(x, y);
    const ValueId is_beyond = f(kLt, f(kXor, bits(sum), bits(error)), b_.integer(0));
    const ValueId odd = f(kOr, b_.select(is_beyond, f(kSub, bits(sum), b_.integer(1)), bits(sum)), b_.integer(1));
    return b_.select(is_above(error, 0), from_bits(odd), sum);
  }

  Builder& b_;
};

}  // namespace

ValueId exact_fma(Builder& b, ValueId x, ValueId y, ValueId z) {
  Emulation emulation(b);
  return b.type(x).element == Element::kF64 ? emulation.of_doubles(x, y, z) : emulation.of_singles(x, y, z);
}

}  // namespace offload::xla
