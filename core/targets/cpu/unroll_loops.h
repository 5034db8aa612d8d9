#pragma once

#include "core/ir/graph.h"

namespace offload::cpu {

// Has a long scalar loop take several iterations at a time, for as long as its counters say that so many remain, and
// then the rest one by one. XLA's CPU code writes a loop's whole state to memory between iterations. Assumes no loads
// or stores.
ir::Graph unroll_loops(const ir::Graph& graph);

}  // namespace offload::cpu
