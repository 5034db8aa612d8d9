#pragma once

#include "core/ir/graph.h"

namespace offload::transforms {

// Replaces each op that has an expansion by it. A target runs this once it has replaced those that it has better for.
ir::Graph expand_ops(ir::Graph graph);

// The same, but for the ops that the target `has`.
ir::Graph expand_ops_except(ir::Graph graph, const std::function<bool(const ir::Op&)>& has);

}  // namespace offload::transforms
