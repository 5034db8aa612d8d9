// Convolution from the definition, for where Winograd's algorithm does not pay or cannot be trusted.
#pragma once

#include <cstddef>

#include "core/kernels/conv3x3/convolution.h"
#include "core/kernels/conv3x3/tiles.h"
#include "core/kernels/support/workers.h"

namespace offload::kernels {

// Throws std::bad_alloc.
void convolve_directly(const Convolution& convolution, const Workers& workers);

// The sums of a single tile.
void compute_tile_directly(const Convolution& convolution, const TileOrigin& origin, std::size_t output_block,
                           Tile& sums);

}  // namespace offload::kernels
