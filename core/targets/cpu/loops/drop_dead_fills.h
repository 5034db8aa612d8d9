#pragma once

#include "core/ir/graph.h"

namespace offload::cpu {

// A new vector is not filled if a loop then stores to all its elements and loads none.
ir::Graph drop_dead_fills(const ir::Graph& graph);

}  // namespace offload::cpu
