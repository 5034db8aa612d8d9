// What the kernels compute, written to be evidently right. Sums are taken in double precision.
#pragma once

#include <cstddef>
#include <vector>

#include "core/kernels/conv3x3/convolution.h"
#include "core/kernels/convolution/general_convolution.h"
#include "core/kernels/dense/dense.h"
#include "core/kernels/sliding/sliding.h"

namespace offload::kernels::reference {

float activate(Activation activation, float x);
float apply_mask(Activation activation, float mask, float x);
float maximum(float a, float b);

// These return the output, which for an image is planar whatever its shape says, and leave the `output` field alone.
std::vector<float> convolve(const Convolution& convolution);
std::vector<float> convolve(const GeneralConvolution& convolution);
std::vector<float> slide_window(const Sliding& sliding);
std::vector<float> apply_dense(const Dense& dense);

// These take a convolution without its epilogue, and a planar cotangent of its output.
std::vector<float> input_gradient(const Convolution& convolution, const std::vector<float>& cotangent);
std::vector<float> filter_gradient(const Convolution& convolution, const std::vector<float>& cotangent);

// For each pooled element of a planar image, the index of the element that it is.
std::vector<std::size_t> first_maxima(const ImageShape& shape, const std::vector<float>& image);

std::size_t index_of(const ImageShape& shape, std::size_t n, std::size_t c, std::size_t y, std::size_t x);
std::vector<float> to_planar(const ImageShape& shape, const float* image);

// Spare channels get NaN, which would show if a kernel let them count.
std::vector<float> from_planar(const ImageShape& shape, const std::vector<float>& image);

}  // namespace offload::kernels::reference
