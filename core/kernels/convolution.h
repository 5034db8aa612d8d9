// 3x3 convolution with stride 1, fused with what usually follows it.
#pragma once

#include <cstddef>

#include "core/kernels/contract.h"
#include "core/kernels/partition.h"
#include "core/kernels/workers.h"

namespace offload::kernels {

struct ImageShape {
  Layout layout = Layout::kPlanar;
  std::size_t batch = 0;
  std::size_t channels = 0;
  std::size_t height = 0;
  std::size_t width = 0;

  [[nodiscard]] std::size_t blocks() const { return ceil_div(channels, kChannelBlock); }
  [[nodiscard]] Range channels_of(std::size_t block) const { return piece(block, kChannelBlock, channels); }
  [[nodiscard]] std::size_t plane_size() const { return height * width; }
  [[nodiscard]] std::size_t size() const { return offset(batch, 0, 0, 0); }

  // Where the first channel of a block is, for one pixel.
  [[nodiscard]] std::size_t offset(std::size_t image, std::size_t block, std::size_t y, std::size_t x) const {
    const std::size_t pixel = y * width + x;
    return layout == Layout::kPlanar ? (image * channels + block * kChannelBlock) * plane_size() + pixel
                                     : ((image * blocks() + block) * plane_size() + pixel) * kChannelBlock;
  }
};

// The meaning of each field is in contract.h. The padding at the bottom and the right follows from the output's size.
struct Convolution {
  ImageShape input_shape;
  ImageShape output_shape;  // after pooling
  const float* input = nullptr;
  const float* weights = nullptr;
  const float* bias = nullptr;  // optional
  float* output = nullptr;
  std::size_t pad_top = 0;
  std::size_t pad_left = 0;
  bool reverse = false;
  Activation activation = Activation::kNone;
  bool max_pool = false;
};

// Inputs with at most this many channels are convolved directly, and others by Winograd's algorithm.
inline constexpr std::size_t kMaxDirectChannels = 4;

// Requires at least one input channel. Throws std::bad_alloc.
void convolve(const Convolution& convolution, const Workers& workers);

}  // namespace offload::kernels
