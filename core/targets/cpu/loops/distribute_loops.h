#pragma once

#include "core/ir/graph.h"

namespace offload::cpu {

// Takes out of a While the costly work that no earlier iteration has a part in, such as the terms of an ordered sum.
// A For does that work for a block of iterations and stores the results, and then the While takes those iterations in
// order. So stores, sums and exceptions stay as they were. Assumes loop form, after `parallelize_loops`.
ir::Graph distribute_loops(const ir::Graph& graph);

}  // namespace offload::cpu
