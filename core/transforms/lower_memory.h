#pragma once

#include "core/ir/graph.h"

namespace offload::transforms {

// Replaces each strided load and store by reshapes, slices, transposes and broadcasts, or failing that by a gather or
// a scatter. This recovers the array operation from Julia's index arithmetic. Assumes no maps.
ir::Graph lower_memory(const ir::Graph& graph);

// The same for only the loads that are slices at fixed places, which are those that kernels are matched on.
ir::Graph lower_fixed_loads(const ir::Graph& graph);

}  // namespace offload::transforms
