#pragma once

#include "core/ir/graph.h"

namespace offload::cpu {

// Makes the derivative of a rectifier test a later value that has the same sign: the rectifier's result in place of its
// argument, and a max pooling's result in place of its image. The backward pass needs those anyway, so the earlier
// values no longer have to be kept for it. Changes no result. Assumes no dead code, and may leave some.
ir::Graph move_masks(const ir::Graph& graph);

}  // namespace offload::cpu
