#pragma once

#include <vector>

#include "core/ir/graph.h"
#include "core/signature/signature.h"

namespace offload::driver {

// The inputs of floats that the floats of the outcome depend on, but only by way of comparisons, as a root that is
// found by bisection does. Their gradient is zero. Assumes no maps.
std::vector<size_t> compared_inputs(const ir::Graph& graph, const signature::Signature& signature);

}  // namespace offload::driver
