// The transforms of Winograd's F(4x4, 3x3), each on one block of channels.
//
// A tile is the correlation of a patch with a filter. Both are taken to 6x6 "points", multiplied there point by point,
// and brought back: 36 multiplications for what takes 144 directly. The values of consecutive points are `point_stride`
// floats apart, because each point is part of a matrix product of its own.
//
// The filter's gradient is the correlation of the same patch with the tile's cotangent. That is F(3x3, 4x4), on the
// same points, with the tile and the filter in each other's roles.
#pragma once

#include <array>
#include <cstddef>

#include "core/kernels/conv3x3/tiles.h"

namespace offload::kernels {

inline constexpr std::size_t kPoints = kPatchSize * kPatchSize;

// [input][output]
using FilterScales = std::array<std::array<float, kChannelBlock>, kChannelBlock>;

// For a matrix of this size at each point. A transform touches all 36 at the same offset. An odd number of cache lines
// between them spreads those accesses over the cache's sets, where a round number would put them all in one.
constexpr std::size_t point_stride_for(std::size_t rows, std::size_t columns) {
  return (ceil_div(rows * columns, kCacheLineFloats) | 1U) * kCacheLineFloats;
}

void transform_patch(const SquareView& patch, float* points, std::size_t point_stride);

// The same, and returns the mean square of the first `channels` channels.
float transform_and_measure_patch(const SquareView& patch, std::size_t channels, float* points,
                                  std::size_t point_stride);

// At each point, the rows of consecutive input channels are `input_stride` floats apart. `energies` gets the sum of the
// squared weights of each output channel.
void transform_filters(const FilterBlock& filters, float* points, std::size_t point_stride, std::size_t input_stride,
                       float* energies);

void transform_products(const float* points, std::size_t point_stride, Tile& sums);

void transform_cotangent(const SquareView& tile, float* points, std::size_t point_stride);

// Fills in the values of `sums`, from points laid out as by transform_filters. `scales` gets the size of the terms that
// each filter was added up from, which its rounding error is relative to.
void transform_filter_products(const float* points, std::size_t point_stride, std::size_t input_stride,
                               FilterBlock& sums, FilterScales& scales);

}  // namespace offload::kernels
