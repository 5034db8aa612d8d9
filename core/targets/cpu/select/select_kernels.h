#pragma once

#include "core/ir/graph.h"

namespace offload::cpu {

// Replaces the convolutions, poolings and products that suit our CPU kernels, and their gradients, with what can be
// fused into them, by custom calls on planar images. Assumes no maps, loads, stores or dead code, and may leave dead
// code.
ir::Graph select_kernels(const ir::Graph& graph);

}  // namespace offload::cpu
