#pragma once

#include "core/ir/graph.h"

namespace offload::gpu {

// Makes one GPU kernel of the reductions of an array's rows and the ops that spread their results over the rows again:
// a softmax, a normalisation, or the gradient of one. XLA passes over the array for each reduction, unless the ops are
// in one of a few forms. Assumes that `legalize` and `defer_broadcasts` have run. Leaves dead code.
ir::Graph fuse_rows(const ir::Graph& graph);

}  // namespace offload::gpu
