// The gradient of a 3x3 convolution with respect to its weights.
#pragma once

#include <cstddef>

#include "core/kernels/common/image.h"
#include "core/kernels/support/workers.h"

namespace offload::kernels {

// The input, the padding and the reversal are those of the Convolution.
struct FilterGradient {
  ImageShape input_shape;
  const float* input = nullptr;
  Image cotangent;          // of its output
  float* output = nullptr;  // [Cout, Cin, 3, 3]
  std::size_t pad_top = 0;
  std::size_t pad_left = 0;
  bool reverse = false;
  bool skip_unused = false;
};

// Requires that neither image is empty. Throws std::bad_alloc.
void compute_filter_gradient(const FilterGradient& gradient, const Workers& workers);

}  // namespace offload::kernels
