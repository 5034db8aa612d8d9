#pragma once

#include <vector>

#include "core/ir/graph.h"

namespace offload::analysis {

// The loops of a graph in array form that compute only on scalars, and are likely to take so many iterations, with
// those of the loops in them, that an accelerator is better off sending their arrays to the host. Those that
// differentiation has made are left out, since Julia has no code for them.
std::vector<const ir::Op*> long_scalar_loops(const ir::Graph& graph);

}  // namespace offload::analysis
