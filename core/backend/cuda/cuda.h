// What XLA's CUDA plugin has to be told.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "core/hosts/group.h"
#include "core/ir/graph.h"
#include "core/runtime/client.h"
#include "core/runtime/topology.h"
#include "core/targets/xla/precision.h"

namespace offload::backend::cuda {

// `group` is null for a host that is alone.
std::shared_ptr<runtime::Client> create_client(const std::shared_ptr<runtime::Plugin>& plugin,
                                               const hosts::Group* group);

// Those for every program, and those that suit one graph in array form.
runtime::Settings compiler_flags(const runtime::Plugin& plugin);
runtime::Settings tuning_flags(const ir::Graph& graph, xla::Precision precision);
runtime::Settings lavish_flags(const ir::Graph& graph);

// The attributes of a custom call that launches the kernel.
std::string launcher(const runtime::Plugin& plugin, const ir::Kernel& kernel);

// GPUs that are not there: "h100", or "h100x4" for four.
runtime::Topology open_topology(const runtime::Plugin& plugin, std::string_view name);

}  // namespace offload::backend::cuda
