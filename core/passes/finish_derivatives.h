#pragma once

#include "core/ir/graph.h"

namespace offload::passes {

// Removes the ops that only guide differentiation, and spells out `scale`. Nothing is differentiated afterwards.
ir::Graph finish_derivatives(const ir::Graph& graph);

}  // namespace offload::passes
