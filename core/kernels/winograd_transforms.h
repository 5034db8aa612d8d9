// The three transforms of Winograd's F(4x4, 3x3), each on one block of channels.
//
// A tile is the correlation of a patch with a filter. Both are taken to 6x6 "points", multiplied there point by point,
// and brought back: 36 multiplications for what takes 144 directly. The values of consecutive points are `point_stride`
// floats apart, because each point is part of a matrix product of its own.
#pragma once

#include <cstddef>

#include "core/kernels/tiles.h"

namespace offload::kernels {

inline constexpr std::size_t kPoints = kPatchSize * kPatchSize;

void transform_patch(const PatchView& patch, float* points, std::size_t point_stride);

// At each point, the rows of consecutive input channels are `input_stride` floats apart.
void transform_filters(const FilterBlock& filters, float* points, std::size_t point_stride, std::size_t input_stride);

// Returns false if any of the sums is not finite, and perhaps if they come close to overflowing.
[[nodiscard]] bool transform_products(const float* points, std::size_t point_stride, Tile& sums);

}  // namespace offload::kernels
