#pragma once

#include "core/ir/graph.h"

namespace offload::cpu {

// Two nested Fors that go across the columns of a large matrix, as a transposition does, take a square tile at a time.
// Each line of the cache is then used up before it is evicted.
ir::Graph tile_loops(const ir::Graph& graph);

}  // namespace offload::cpu
