#pragma once

#include <functional>
#include <string_view>

#include "core/ir/graph.h"

namespace offload::transforms {

// Verifies what a stage has made, and removes its dead code. With OFFLOAD_PRINT_IR set in the environment, prints the
// result to the standard error stream.
ir::Graph finish_stage(std::string_view stage, ir::Graph graph);

// Runs a pass as such a stage. With OFFLOAD_CHECK_PASSES, interprets the graph before and after, and throws if the
// results differ.
void run(std::string_view name, const std::function<ir::Graph(ir::Graph)>& pass, ir::Graph& graph);

}  // namespace offload::transforms
