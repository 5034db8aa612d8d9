#pragma once

#include "core/eval/values/interface.h"
#include "core/ir/graph.h"

namespace offload::eval {

// Drops the options of each choice that the graph has come to decide, and the objects and results that only those need.
// Otherwise a bounds check that a pass has proved would still cost each call an array, for the exception to hold.
void prune_outcomes(ir::Graph& graph, Interface& interface);

}  // namespace offload::eval
