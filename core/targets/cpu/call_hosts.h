#pragma once

#include "core/ir/graph.h"

namespace offload::cpu {

// Makes a custom call of each Collective; see kernels/collective/collective.h.
//
// Differentiation may have left several copies of one, which bring the same tokens. Only such a call keeps its results.
// Its epoch counts the iterations of the innermost loop around all its copies, since no copy outlasts one of those. So
// a training loop keeps only what its current step has received.
ir::Graph call_hosts(const ir::Graph& graph);

}  // namespace offload::cpu
