#pragma once

#include "core/ir/graph.h"

namespace offload::cpu {

// Takes out of a While the work that no earlier iteration has a part in, such as its checks, or the terms of an ordered
// sum. For each block of iterations, a For does that work ahead, and finds the first iteration that would end the loop.
// What is left of those before it follows, in order or as a For. The While itself takes the last iteration, so stores,
// sums and exceptions stay as they were. Assumes loop form, after `parallelize_loops`.
ir::Graph distribute_loops(const ir::Graph& graph);

}  // namespace offload::cpu
