// One tile of a convolution or of its filters' gradient, computed from the definition.
#pragma once

#include "core/kernels/conv3x3/tiles.h"

namespace offload::kernels {

// Computes what one block of input channels contributes to a tile, and adds it to `sums` or overwrites them.
void correlate_patch(const SquareView& patch, const FilterBlock& filters, bool accumulate, Tile& sums);

// Adds a tile's part of the filters' gradient to `sums`. Only its first `rows` and `columns` exist, and the rest must
// not count even as zeros, which would make NaN of an infinite input.
void correlate_cotangent(const SquareView& patch, const SquareView& cotangent, std::size_t rows, std::size_t columns,
                         FilterBlock& sums);

}  // namespace offload::kernels
