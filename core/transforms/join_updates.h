#pragma once

#include "core/ir/graph.h"

namespace offload::transforms {

// Makes a concatenation of a few updates that replace a whole array slab by slab, as the derivative of splitting one
// does. XLA's CPU code for an update that is not contiguous takes one element at a time, with all that is fused into
// it. Assumes no loads or stores.
ir::Graph join_updates(const ir::Graph& graph);

}  // namespace offload::transforms
