#pragma once

#include "core/ir/graph.h"

namespace offload::cpu {

// Tells each kernel's call how many items of its batch matter, where the rest are padding. Assumes no dead code.
ir::Graph shorten_batches(const ir::Graph& graph);

}  // namespace offload::cpu
