// Reverse mode: a linearized graph, split into a forward part that keeps what the linear ops need of the values (the
// *residuals*), and a backward part that runs the linear ops' transposes in reverse.
#pragma once

#include <cstddef>

#include "core/ir/builder.h"

namespace offload::autodiff {

// The cotangents of the graph's first `inputs` parameters, at `arguments`. Assumes no maps.
ir::Values emit_pullback(ir::Builder& b, const ir::Graph& graph, size_t inputs, const ir::Values& arguments,
                         const ir::Values& cotangents);

}  // namespace offload::autodiff
