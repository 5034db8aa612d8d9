#pragma once

#include "core/ir/graph.h"

namespace offload::cpu {

// Has each product, sum and scatter-add leave out the terms that are zero because they are padding. Nothing then needs
// those zeros to be stored. Assumes no dead code.
ir::Graph shorten_sums(const ir::Graph& graph);

}  // namespace offload::cpu
