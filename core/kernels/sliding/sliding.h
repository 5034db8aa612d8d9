// Windows that slide over each channel by itself: depthwise convolution, and pooling.
#pragma once

#include "core/kernels/common/image.h"
#include "core/kernels/common/options.h"
#include "core/kernels/common/window.h"
#include "core/kernels/sliding/sliding_rows.h"
#include "core/kernels/support/workers.h"

namespace offload::kernels {

// The meaning of each field is in descriptors.h.
struct Sliding {
  Image input;
  ImageShape output_shape;
  float* output = nullptr;
  Window window;
  Reduction reduction = Reduction::kSum;

  // With weights, it is a depthwise convolution.
  const float* weights = nullptr;
  bool reverse = false;
  const float* bias = nullptr;  // optional
  Activation activation = Activation::kNone;
};

// Throws std::bad_alloc.
void slide_window(const Sliding& sliding, const Workers& workers);

}  // namespace offload::kernels
