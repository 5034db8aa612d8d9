// Fourier transforms of signals that fit the cache, as many at once as a vector has lanes, by Stockham's algorithm.
#pragma once

#include <complex>
#include <cstddef>

#include "core/kernels/support/workers.h"

namespace offload::kernels {

// A length must have no prime factor above this.
inline constexpr size_t kLargestRadix = 31;

// Where element k of signal (lane, block) is.
template <class Number>
struct Signals {
  Number* first = nullptr;
  size_t element_stride = 1;
  size_t lane_stride = 0;
  size_t block_stride = 0;
};

template <class T>
struct ShortTransforms {
  Signals<const std::complex<T>> from;
  Signals<std::complex<T>> to;  // which may be the same
  size_t length = 0;
  size_t lanes = 0;
  size_t blocks = 0;
  bool is_inverse = false;
  T scale = 1;
  const std::complex<T>* roots = nullptr;  // exp(-2πik / length)
  // If there are any, element k of a forward result is multiplied by number `k * lanes + lane`. A vector's worth may be
  // read past the last.
  const std::complex<T>* twiddles = nullptr;
};

void run_transforms(const ShortTransforms<float>& work, const Workers& workers);
void run_transforms(const ShortTransforms<double>& work, const Workers& workers);

}  // namespace offload::kernels
