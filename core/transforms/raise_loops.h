#pragma once

#include "core/ir/graph.h"

namespace offload::transforms {

// Replaces each loop whose iterations are independent, or only add to reductions, by whole-array ops. A nest is raised
// from the inside out, and a loop that cannot be, such as an ordered sum of floats, runs for all the outer iterations
// at once. Every iteration is computed, and those after the first that throws are discarded, so the results are the
// loop's own.
//
// Assumes that `simplify_loops` and `vectorize` have run. Leaves no kFastAdd and no dead code.
ir::Graph raise_loops(ir::Graph graph);

// If the environment has OFFLOAD_NO_RAISING, loops stay as they are, so that tests can compare the two.
bool is_raising_enabled();

}  // namespace offload::transforms
