// The forms in which a saved program holds what it computes.
#pragma once

#include "core/backend/executable.h"
#include "core/saved/program.h"

namespace offload::saved {

backend::Options options_of(const Program& program);

// Its IR, which is structured: the one with routines, if it has that and the device has their libraries. Nothing if it
// is of another version. Throws an Error unless it is valid, and has the parameters and results that the manifest
// lists.
std::optional<ir::Graph> graph_of(const Program& program, bool has_libraries);
std::optional<ir::Graph> graph_of(const Program& program, const backend::Device& device);

// Throws an Error if the program needs a CPU.
std::string_view portable_stablehlo(const Program& program);
// The same as a module, for when there is no IR.
backend::Module stored_module(const Program& program, const backend::Device& device);
// Throws an Error unless what XLA has made of that has the results that the manifest lists.
void check_results(const Program& program, const backend::Executable& executable);

}  // namespace offload::saved
