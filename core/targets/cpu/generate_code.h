#pragma once

#include "core/targets/xla/pipeline.h"

namespace offload::cpu {

// From the ops of a Stage, or a definition, to what the code generator takes: see `lower_arrays`.
ir::Graph to_loop_form(ir::Graph graph, const std::vector<bool>& is_expendable);

// Replaces by Kernels all that generated code can compute: see stages.h.
ir::Graph generate_code(const ir::Graph& graph, const xla::Request& request);

}  // namespace offload::cpu
