#pragma once

#include <string>

#include "core/eval/values/refusal.h"
#include "core/ir/definitions.h"
#include "core/julia/host.h"

namespace offload::julia {

// Base's own algorithm for each elementary function that a graph uses, and for those that these use in turn. Each is
// evaluated once in a process.
ir::Definitions find_definitions(Roots& roots, Host& host, const ir::Graph& graph);

// A routine that only a CPU's libraries have.
struct NoDefinition {
  std::string routine;
  eval::Refusal refusal;
};

// The graph with Julia's definitions in the place of its routines. Unless `has_float64`, those leave Float64 out of
// StableHLO's own routines, which a TPU rejects. Throws a NoDefinition.
ir::Graph without_routines(Roots& roots, Host& host, const ir::Graph& graph, bool has_float64);

}  // namespace offload::julia
