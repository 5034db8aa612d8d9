// What turns a kernel's sums into its results: bias, activation and pooling, exact at NaN and at signed zeros.
#pragma once

#include <cstddef>

#include "core/kernels/common/options.h"
#include "core/kernels/common/tile.h"
#include "core/kernels/support/partition.h"

namespace offload::kernels {

struct Epilogue {
  const float* bias;  // optional; for all channels, not only these
  Range channels;
  Activation activation;
  bool is_floored = false;  // for pooling; see Pooling::kFlooredMaximum
};

// How many rows there are, and how many floats apart.
struct Rows {
  std::size_t count = 1;
  std::size_t sums_stride = 0;
  std::size_t results_stride = 0;
};

// In each row, reads whole blocks of `sums`, and writes exactly one result for each of the epilogue's channels.
void finish_rows(const Epilogue& epilogue, const float* sums, float* results, const Rows& rows = {});

// For one block of channels of consecutive pixels, whose sums are `stride` floats apart. The results are blocked, and
// so are the optional `addends`, which come between the bias and the activation. The results may replace the sums.
void finish_pixels(const Epilogue& epilogue, std::size_t pixels, const float* sums, std::size_t stride,
                   const float* addends, float* results);

// For one block of channels. Writes 4x4 pixels in the blocked layout, with rows `row_stride` floats apart.
void finish_tile(const Epilogue& epilogue, const Tile& sums, float* results, std::size_t row_stride);

// The same, but writes the 2x2 maxima.
void finish_pooled_tile(const Epilogue& epilogue, const Tile& sums, float* results, std::size_t row_stride);

// Like finish_tile, but with no bias, and the activation tests the mask to decide which sums become zero.
void finish_masked_tile(Activation activation, const SquareView& mask, const Tile& sums, float* results,
                        std::size_t row_stride);

}  // namespace offload::kernels
