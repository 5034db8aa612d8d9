// The two forms in which a saved program holds what it computes.
#pragma once

#include "core/backend/executable.h"
#include "core/saved/program.h"

namespace offload::saved {

backend::Options options_of(const Program& program);

// Its IR, which is structured. Throws an Error unless that is valid, and has the parameters and results that the
// manifest lists.
ir::Graph graph_of(const Program& program);

// Its portable StableHLO, for when its IR is of another version.
backend::Module stored_module(const Program& program, const backend::Device& device);
// Throws an Error unless what XLA has made of that has the results that the manifest lists.
void check_results(const Program& program, const backend::Executable& executable);

}  // namespace offload::saved
