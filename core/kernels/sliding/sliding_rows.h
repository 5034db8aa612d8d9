// The arithmetic of sliding windows, for one row of them and one block of channels.
#pragma once

#include <cstddef>
#include <limits>

#include "core/kernels/common/options.h"
#include "core/kernels/common/window.h"

namespace offload::kernels {

// How a window's elements become one. The padding is the identity.
enum class Reduction : std::uint8_t {
  kSum,
  kMaximum,  // NaN propagates, and -0.0 is below 0.0
};
inline constexpr Reduction kLastReduction = Reduction::kMaximum;

constexpr float identity_of(Reduction reduction) {
  return reduction == Reduction::kSum ? -0.0F : -std::numeric_limits<float>::infinity();
}

struct WindowRow {
  Window window;
  const float* pixels;  // blocked, with the padding in place, from the first window's first tap on
  std::size_t row_stride;
  std::size_t windows;
};

// Both write a blocked pixel for each window. The filters are [taps][kChannelBlock].
void convolve_row(const WindowRow& row, const float* filters, float* results);
void reduce_row(const WindowRow& row, Reduction reduction, float* results);

}  // namespace offload::kernels
