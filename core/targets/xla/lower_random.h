// Removes every RandomDraw and RandomSkip. Both ways give the same bits.
#pragma once

#include "core/ir/graph.h"

namespace offload::xla {

// Calls the CPU's kernels.
ir::Graph call_random_kernels(const ir::Graph& graph);

// For any device: cuts each stream into short segments, jumps ahead to their starts, and runs them side by side.
ir::Graph expand_random(const ir::Graph& graph);

}  // namespace offload::xla
