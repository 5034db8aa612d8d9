#pragma once

#include "core/ir/graph.h"

namespace offload::passes {

// Has a loop that only an exception can end early take all of its iterations, with its results held after the last real
// one. An accelerator's host can then start each iteration without waiting for the one before.
ir::Graph count_loops(const ir::Graph& graph);

}  // namespace offload::passes
