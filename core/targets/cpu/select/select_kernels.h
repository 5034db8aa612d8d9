#pragma once

#include "core/ir/graph.h"

namespace offload::cpu {

// Replaces the ops that one of our kernels suits, and those after them that it computes too, by a call of it. Each
// kernel's descriptor says which. Assumes whole-array ops.
ir::Graph select_kernels(ir::Graph graph);

}  // namespace offload::cpu
