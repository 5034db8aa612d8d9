#pragma once

#include <vector>

#include "core/eval/values/interface.h"
#include "core/ir/graph.h"

namespace offload::eval {

// The inputs of floats that the floats of the outcome depend on, but only by way of comparisons, as a root that is
// found by bisection does. Their gradient is zero. Assumes no maps.
std::vector<size_t> compared_inputs(const ir::Graph& graph, const Interface& interface);

}  // namespace offload::eval
