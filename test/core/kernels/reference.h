// What the kernels compute, written to be evidently right. Sums are taken in double precision.
#pragma once

#include <cstddef>
#include <vector>

#include "core/kernels/convolution.h"
#include "core/kernels/dense.h"

namespace offload::kernels::reference {

float activate(Activation activation, float x);
float maximum(float a, float b);

// Both return the output, which for an image is planar whatever its shape says, and leave the `output` field alone.
std::vector<float> convolve(const Convolution& convolution);
std::vector<float> apply_dense(const Dense& dense);

std::size_t index_of(const ImageShape& shape, std::size_t n, std::size_t c, std::size_t y, std::size_t x);
std::vector<float> to_planar(const ImageShape& shape, const float* image);

}  // namespace offload::kernels::reference
