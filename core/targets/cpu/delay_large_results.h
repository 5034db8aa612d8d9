#pragma once

#include "core/ir/graph.h"

namespace offload::cpu {

// Computes last each large result that is a product of small operands, such as the gradient of a dense layer's weights.
//
// XLA starts an op as soon as it can, and keeps temporaries in a result's memory only until that result is written. So
// the operands pass through a call that also takes the other results.
ir::Graph delay_large_results(const ir::Graph& graph);

}  // namespace offload::cpu
