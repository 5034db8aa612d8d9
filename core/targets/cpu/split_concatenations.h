#pragma once

#include "core/ir/graph.h"

namespace offload::cpu {

// Makes a concatenation of many arrays one update for each, so that it can be cut into stages. LLVM's time would
// otherwise grow with the square of their number.
ir::Graph split_concatenations(const ir::Graph& graph);

bool is_long_concatenation(const ir::Op& op);

}  // namespace offload::cpu
