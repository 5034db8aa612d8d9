#pragma once

#include "core/ir/graph.h"

namespace offload::transforms {

// Replaces each op that has an expansion by it. A target runs this once it has replaced those that it has better for.
ir::Graph expand_ops(ir::Graph graph);

}  // namespace offload::transforms
