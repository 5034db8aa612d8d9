#pragma once

#include "core/ir/graph.h"

namespace offload::gpu {

// Replaces each loop that suits one by a generated kernel, trying the outer loops first. Assumes that `legalize` has
// run.
ir::Graph outline_gpu_kernels(const ir::Graph& graph);

}  // namespace offload::gpu
