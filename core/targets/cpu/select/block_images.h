#pragma once

#include "core/ir/graph.h"

namespace offload::cpu {

// Puts images into the kernels' blocked layout where they never have to leave it: they come from kernels, go to
// kernels, and in between meet only work on each element, vectors along the channels and sums of each channel.
// Assumes that the kernels' images are all planar and that there is no dead code, and may leave dead code.
ir::Graph block_images(const ir::Graph& graph);

}  // namespace offload::cpu
