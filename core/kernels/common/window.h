// Where a sliding window's taps fall in an image.
#pragma once

#include <cstddef>

namespace offload::kernels {

// The most that a window's sizes, strides, dilations and paddings may be.
inline constexpr std::size_t kMaxWindow = 64;

struct WindowAxis {
  std::size_t size = 1;
  std::size_t stride = 1;
  std::size_t dilation = 1;
  std::size_t padding = 0;  // at the low end; that at the high end follows from the output's size

  // How much of the padded image this many consecutive windows cover.
  [[nodiscard]] std::size_t span(std::size_t windows = 1) const {
    return (windows - 1) * stride + (size - 1) * dilation + 1;
  }

  // The image's index under a tap. In the padding it wraps round, so that at either end it is not below the extent.
  [[nodiscard]] std::size_t source(std::size_t window, std::size_t tap) const {
    return window * stride + tap * dilation - padding;
  }
};

struct Window {
  WindowAxis y;
  WindowAxis x;

  [[nodiscard]] std::size_t taps() const { return y.size * x.size; }
};

}  // namespace offload::kernels
