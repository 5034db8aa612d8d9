#pragma once

#include "core/ir/graph.h"

namespace offload::gpu {

// Computes a function of broadcasts before they are broadcast, and so once for each distinct element.
ir::Graph defer_broadcasts(const ir::Graph& graph);

}  // namespace offload::gpu
