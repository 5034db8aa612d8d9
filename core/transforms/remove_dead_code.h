#pragma once

#include "core/ir/graph.h"

namespace offload::transforms {

// Drops the ops, map results and loop state that no result depends on, and takes unchanging state out of loops.
// The graph's own parameters stay.
ir::Graph remove_dead_code(ir::Graph graph);

}  // namespace offload::transforms
