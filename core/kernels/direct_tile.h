// One tile of a convolution, computed from the definition.
#pragma once

#include "core/kernels/tiles.h"

namespace offload::kernels {

// Computes what one block of input channels contributes to a tile, and adds it to `sums` or overwrites them.
void correlate_patch(const PatchView& patch, const FilterBlock& filters, bool accumulate, Tile& sums);

}  // namespace offload::kernels
