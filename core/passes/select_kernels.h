#pragma once

#include "core/ir/graph.h"

namespace offload::passes {

// Replaces the convolutions and products that suit our CPU kernels, with what can be fused into them, by custom calls.
// Assumes no maps, loads, stores or dead code, and may leave dead code.
ir::Graph select_kernels(const ir::Graph& graph);

}  // namespace offload::passes
