#pragma once

#include "core/ir/graph.h"

namespace offload::cpu {

// Where one element of a computed tensor is wanted, such as the operand of the first `sqrt` in a broadcast that throws,
// computes that element again. The tensor then need not be stored for it.
ir::Graph recompute_samples(ir::Graph graph);

}  // namespace offload::cpu
