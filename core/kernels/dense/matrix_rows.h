// The arithmetic of a product with one vector, on rows that are read once, where they lie.
#pragma once

#include <cstddef>

#include "core/kernels/support/prefetcher.h"

namespace offload::kernels {

// A core reads memory fastest as this many sequences at once, so each step takes rows that are far apart.
inline constexpr std::size_t kStreams = 8;

// sums[j] is the sum over the rows i of factors[i] times the block's element j of that row.
void combine_rows(const Submatrix& block, const float* factors, float* sums);

// sums[i] is the dot product of the block's part of row i with `vector`.
void dot_rows(const Submatrix& block, const float* vector, float* sums);

// Both have room for whole blocks.
void add_row(const float* row, std::size_t length, float* sums);

}  // namespace offload::kernels
