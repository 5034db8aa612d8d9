#pragma once

#include "core/ir/graph.h"

namespace offload::transforms {

// A loop that fills a new vector, only for that to be stored in a larger one, stores straight into the larger one. The
// tapes of nested loops are then written once, and only as far as the loops go.
ir::Graph nest_tapes(const ir::Graph& graph);

}  // namespace offload::transforms
