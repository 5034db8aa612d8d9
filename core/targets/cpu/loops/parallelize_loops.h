#pragma once

#include "core/ir/graph.h"

namespace offload::cpu {

// Makes a For of each While whose count is known when it starts, and whose iterations are independent. If that depends
// on where its accesses start, the While stays too, for the case that they overlap. Assumes loop form.
ir::Graph parallelize_loops(const ir::Graph& graph);

}  // namespace offload::cpu
