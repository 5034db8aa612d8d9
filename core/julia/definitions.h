#pragma once

#include "core/ir/definitions.h"
#include "core/julia/host.h"

namespace offload::julia {

// Base's own algorithm for each elementary function that a graph uses, and for those that these use in turn. Each is
// evaluated once in a process.
ir::Definitions find_definitions(Roots& roots, Host& host, const ir::Graph& graph);

}  // namespace offload::julia
