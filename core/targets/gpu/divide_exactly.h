#pragma once

#include "core/ir/graph.h"

namespace offload::gpu {

// XLA's GPU code approximates quotients and square roots of floats that are narrower than Float64. This rewrites them
// with ops that it rounds correctly. The results are the same.
ir::Graph divide_exactly(const ir::Graph& graph);

}  // namespace offload::gpu
