#pragma once

#include "core/ir/graph.h"

namespace offload::cpu {

// Makes a For of each While whose count is known when it starts, and whose iterations are independent. If only those
// are that lie close together, each such block is a For, and the While stays for when blocks would be short. Assumes
// loop form.
ir::Graph parallelize_loops(const ir::Graph& graph);

}  // namespace offload::cpu
