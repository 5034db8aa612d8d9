#pragma once

#include "core/ir/graph.h"

namespace offload::gpu {

// In a gradient's sums, takes out the factors that all terms share. The gradient of a normalisation scales an array by
// one sum and then sums it again; afterwards neither sum waits for the other, so one pass makes both. Only rounding
// changes. Assumes that `defer_broadcasts` has run.
ir::Graph factor_sums(const ir::Graph& graph);

}  // namespace offload::gpu
