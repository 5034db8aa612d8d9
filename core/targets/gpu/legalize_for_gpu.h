#pragma once

#include "core/ir/graph.h"

namespace offload::gpu {

// Rewrites the ops for which XLA's GPU compiler picks a routine that is slow or missing: convolutions with reversed
// filters or of integers, and a wide matrix times a vector.
ir::Graph legalize_for_gpu(const ir::Graph& graph);

}  // namespace offload::gpu
