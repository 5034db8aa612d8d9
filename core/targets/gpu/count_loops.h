#pragma once

#include "core/ir/graph.h"

namespace offload::gpu {

// Gives more loops a fixed count, so that an accelerator's host can start each iteration without waiting for the one
// before. A loop that may be skipped is put under that condition. A loop that only an exception can end early takes all
// of its iterations, and holds its results after the last real one.
ir::Graph count_loops(const ir::Graph& graph);

}  // namespace offload::gpu
