// Decides whether a tile from Winograd's algorithm is accurate relative to each sum's own window.
//
// The algorithm's rounding error is relative to the whole patch, and so spoils a sum whose own terms are much smaller.
// Such a sum is small, so only small ones are in doubt. Most of those are small because their terms cancel, which is
// harmless, and shows as soon as the first few terms are large enough.
#pragma once

#include <cstddef>

#include "core/kernels/conv3x3/tiles.h"

namespace offload::kernels {

// Sets the sums of windows of zeros to zero. Returns false if the tile has to be computed from the definition, which is
// also the case if a sum is not finite. `variances` are those of winograd_steps.h, for each output channel of the
// block.
[[nodiscard]] bool verify_tile(const Convolution& convolution, const TileOrigin& origin, std::size_t block,
                               const float* variances, Tile& sums);

}  // namespace offload::kernels
