#pragma once

#include <optional>

#include "core/analysis/loop_analysis.h"

namespace offload::transforms {

// Where a loop stores to the same elements of a vector in every iteration, as in `C[i, j] += A[i, k] * B[k, j]`, it
// carries those elements instead of the vector, and they are stored once afterwards. Nothing if no loop does. Leaves
// dead code.
std::optional<ir::Graph> promote_memory(const analysis::LoopAnalysis& analysis);

}  // namespace offload::transforms
