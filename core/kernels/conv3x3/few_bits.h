// Finds the convolutions that people expect to be exact, such as counts, shifts and differences. They are exact when
// computed from the definition, and Winograd's transforms would round them. Other operands fail at their first
// elements.
#pragma once

#include "core/kernels/conv3x3/convolution.h"
#include "core/kernels/conv3x3/filter_gradient.h"

namespace offload::kernels {

// Numbers have few bits if one power of two makes all of them integers of at most this many.
inline constexpr int kFewBits = 12;

// Whether the weights of some output channel have few bits, and are not all zero.
bool has_filter_of_few_bits(const Convolution& convolution);

// Whether the input and the cotangent both have.
bool has_operands_of_few_bits(const FilterGradient& gradient);

}  // namespace offload::kernels
