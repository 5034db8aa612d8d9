#pragma once

#include <string>

#include "core/ir/graph.h"

namespace offload::stablehlo {

// The graph as the text of a StableHLO module. Every shape is reversed on the way, since XLA's arrays are row-major
// and Julia's are column-major: the bytes are then the same. Assumes that passes::optimize has run.
std::string emit(const ir::Graph& graph);

}  // namespace offload::stablehlo
