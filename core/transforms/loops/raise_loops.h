#pragma once

#include "core/ir/graph.h"

namespace offload::transforms {

// Replaces each loop whose iterations are independent, or only add to reductions, by whole-array ops. A nest is raised
// from the inside out, and a loop that cannot be, such as an ordered sum of floats, runs for all the outer iterations
// at once. Every iteration is computed, and those after the first that throws are discarded, so the results are the
// loop's own. A long loop of scalar code over a large array is also raised if it is a search, a filter or a histogram;
// see the sweeps of raising_plan.h.
//
// Assumes that `simplify_loops` and `vectorize` have run. Leaves no kFastAdd and no dead code.
ir::Graph raise_loops(ir::Graph graph);

// The same, but as if every sum of floats might be added up in any order. That changes only roundings. It leaves
// sweeps alone, since its result is for the CPU too.
ir::Graph raise_loops_freely(const ir::Graph& graph);

}  // namespace offload::transforms
