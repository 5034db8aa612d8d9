// Fourier transforms of any length. Those of XLA's CPU plugin use 128-bit vectors, and flush subnormal numbers.
#pragma once

#include <cstddef>
#include <vector>

#include "core/kernels/support/workers.h"

namespace offload::kernels {

// As ir::Fourier, for each of a batch of signals.
struct Transform {
  const void* input = nullptr;
  void* output = nullptr;
  bool is_double = false;
  bool is_inverse = false;
  bool is_real = false;
  std::vector<size_t> lengths;  // of the signal, the first varying fastest
  size_t batch = 0;
};

void transform_signals(const Transform& transform, const Workers& workers);

}  // namespace offload::kernels
