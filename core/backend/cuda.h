// What XLA's CUDA plugin has to be told.
#pragma once

#include <string>
#include <string_view>

#include "core/ir/ops.h"
#include "core/runtime/plugin.h"
#include "core/runtime/topology.h"

namespace offload::backend::cuda {

runtime::Settings client_settings();
runtime::Settings compiler_flags(const runtime::Plugin& plugin);

// The attributes of a custom call that launches the kernel.
std::string launcher(const runtime::Plugin& plugin, const ir::Kernel& kernel);

// GPUs that are not there: "h100", or "h100x4" for four.
runtime::Topology open_topology(const runtime::Plugin& plugin, std::string_view name);

}  // namespace offload::backend::cuda
