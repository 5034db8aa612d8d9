// Convolution with any window, as a matrix product with a row for each output pixel.
#pragma once

#include <cstddef>

#include "core/kernels/common/image.h"
#include "core/kernels/common/options.h"
#include "core/kernels/common/product_schedule.h"
#include "core/kernels/common/window.h"
#include "core/kernels/support/workers.h"

namespace offload::kernels {

// The meaning of each field is in descriptors.h.
struct GeneralConvolution {
  Image input;
  ImageShape output_shape;
  float* output = nullptr;
  Window window;
  const float* weights = nullptr;
  bool reverse = false;
  const float* bias = nullptr;  // optional
  Image addend{};               // optional
  Activation activation = Activation::kNone;
};

// The plan's slices decide the order of each sum, and do not depend on the number of workers.
ProductPlan plan_general(const GeneralConvolution& convolution, std::size_t workers);

// Both require at least one input channel, and throw std::bad_alloc.
void convolve_by_plan(const GeneralConvolution& convolution, const ProductPlan& plan, const Workers& workers);
void convolve_generally(const GeneralConvolution& convolution, const Workers& workers);

}  // namespace offload::kernels
