// 3x3 convolution with stride 1, fused with what usually follows it.
#pragma once

#include <cstddef>

#include "core/kernels/common/image.h"
#include "core/kernels/common/options.h"
#include "core/kernels/support/workers.h"

namespace offload::kernels {

inline constexpr std::size_t kFilterSize = 3;
inline constexpr std::size_t kMaxPadding = 2;

// The meaning of each field is in descriptors.h. The padding at the bottom and the right follows from the output's
// size.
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
  bool is_floored = false;  // see Pooling::kFlooredMaximum

  // With these, and no bias or pooling, it is another convolution's gradient with respect to its input.
  bool transposed = false;  // The weights are [Cin, Cout, 3, 3].
  Image mask{};             // Optional, and as large as the output: what the activation tests in place of the sums.
  bool skip_unused = false;
};

// With at most this many input channels, Winograd's transforms cost more than they save.
inline constexpr std::size_t kMaxDirectChannels = 4;

// Requires at least one input channel. Throws std::bad_alloc.
void convolve(const Convolution& convolution, const Workers& workers);

}  // namespace offload::kernels
