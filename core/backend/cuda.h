// What XLA's CUDA plugin has to be told.
#pragma once

#include <filesystem>
#include <string_view>

#include "core/runtime/plugin.h"
#include "core/runtime/topology.h"

namespace offload::backend::cuda {

// The folder of NVIDIA's libraries and tools that pip installs beside the plugin. It may not exist.
std::filesystem::path toolkit_of(const runtime::Plugin& plugin);

runtime::Settings client_settings();
runtime::Settings compiler_flags(const runtime::Plugin& plugin);

// GPUs that are not there: "h100", or "h100x4" for four.
runtime::Topology open_topology(const runtime::Plugin& plugin, std::string_view name);

}  // namespace offload::backend::cuda
