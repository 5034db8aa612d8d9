#include "core/kernels/conv3x3/few_bits.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>

#include "core/kernels/conv3x3/tiles.h"

namespace offload::kernels {
namespace {

// The binary places from the lowest to the highest that is set in any of some numbers.
class BitSpan {
 public:
  // Returns whether they still have few bits.
  bool add(float x) {
    if (x == 0) return true;
    constexpr int kFractionBits = std::numeric_limits<float>::digits - 1;
    const auto bits = std::bit_cast<std::uint32_t>(x);
    const auto exponent = static_cast<int>(bits << 1 >> (kFractionBits + 1));
    high_ = std::max(high_, exponent + kFractionBits);
    low_ = std::min(low_, exponent + std::min(std::countr_zero(bits), kFractionBits));
    return high_ - low_ < kFewBits;
  }

  [[nodiscard]] bool empty() const { return high_ < low_; }

 private:
  int high_ = 0;
  int low_ = std::numeric_limits<int>::max();
};

bool has_few_bits(const Convolution& convolution, std::size_t output) {
  BitSpan span;
  for (std::size_t input = 0; input < convolution.input_shape.channels; ++input) {
    const float* filter = filter_of(convolution, input, output);
    if (!std::all_of(filter, filter + kFilterTaps, [&](float weight) { return span.add(weight); })) return false;
  }
  return !span.empty();
}

}  // namespace

bool has_filter_of_few_bits(const Convolution& convolution) {
  for (std::size_t output = 0; output < convolution.output_shape.channels; ++output) {
    if (has_few_bits(convolution, output)) return true;
  }
  return false;
}

bool has_operands_of_few_bits(const FilterGradient& gradient) {
  const Image input{gradient.input_shape, gradient.input};
  BitSpan inputs;
  BitSpan cotangents;
  for (std::size_t image = 0; image < input.shape.batch; ++image) {
    if (!input.all_of(image, [&](float x) { return inputs.add(x); })) return false;
    if (!gradient.cotangent.all_of(image, [&](float x) { return cotangents.add(x); })) return false;
  }
  return true;
}

}  // namespace offload::kernels
