#pragma once

#include "core/ir/graph.h"

namespace offload::passes {

// Rewrites the ops that XLA's GPU compiler approximates, or hands to a part of cuDNN that is slow or missing: division
// and square roots of narrow floats, and convolutions. The results are the same.
ir::Graph legalize_for_gpu(const ir::Graph& graph);

}  // namespace offload::passes
