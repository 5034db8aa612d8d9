#pragma once

#include <optional>

#include "core/passes/loop_analysis.h"

namespace offload::passes {

// Where a loop stores to the same elements of a vector in every turn, as in `C[i, j] += A[i, k] * B[k, j]`, it carries
// those elements instead of the vector, and they are stored once afterwards. Nothing if no loop does. Leaves dead code.
std::optional<ir::Graph> promote_memory(const LoopAnalysis& analysis);

}  // namespace offload::passes
