// A dense layer: a large matrix of weights applied to one or a few vectors.
#pragma once

#include <cstddef>

#include "core/kernels/common/options.h"
#include "core/kernels/support/workers.h"

namespace offload::kernels {

// For up to so many vectors, the dense kernel streams its weights. For more, it pays only if they stay in a cache.
inline constexpr std::size_t kMaxStreamedVectors = 12;
inline constexpr std::size_t kMaxCachedWeights = std::size_t{1} << 18;

// All arrays are row-major.
struct Dense {
  std::size_t batch = 0;
  std::size_t inputs = 0;
  std::size_t outputs = 0;
  const float* input = nullptr;    // [batch, inputs]
  const float* weights = nullptr;  // [inputs, outputs]
  const float* bias = nullptr;     // [outputs], optional
  float* output = nullptr;         // [batch, outputs]
  Activation activation = Activation::kNone;
  bool transposed = false;  // The weights are [outputs, inputs], as they are for a layer's gradient.
};

// Requires at least one input. Throws std::bad_alloc.
void apply_dense(const Dense& dense, const Workers& workers);

}  // namespace offload::kernels
