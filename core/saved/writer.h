#pragma once

#include <string>
#include <variant>
#include <vector>

#include "core/backend/lower.h"
#include "core/saved/program.h"

namespace offload::saved {

// A structured graph without routines, or else the construct that only a CPU's libraries have.
using Portable = std::variant<ir::Graph, std::string>;

// The blobs of a saved program, of which `data` are those from 3 on. `manifest` has the members that describe the call,
// and gets those that describe the graph, which is structured.
std::vector<Bytes> assemble(formats::Json::Object manifest, const ir::Graph& graph, const Portable& portable,
                            const backend::Options& options, std::span<const Bytes> data);

}  // namespace offload::saved
