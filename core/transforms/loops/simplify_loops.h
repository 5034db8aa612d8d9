#pragma once

#include "core/ir/graph.h"

namespace offload::transforms {

// Finds the counters of each loop and bounds them, which decides the bounds checks on them, and records in the While
// how many iterations it can take. Also merges states that are always equal, and drops those that only read ahead.
// Leaves dead code.
ir::Graph simplify_loops(const ir::Graph& graph);

}  // namespace offload::transforms
