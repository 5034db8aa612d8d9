#pragma once

#include "core/ir/builder.h"

namespace offload::transforms {

// Removes the ops that only guide differentiation, and spells out `scale`. Nothing is differentiated afterwards.
ir::Graph finish_derivatives(const ir::Graph& graph);

// How it spells `scale`, and the product in a value that is spelled so.
ir::ValueId scale(ir::Builder& b, ir::ValueId x, ir::ValueId y);
const ir::Op* match_scale(const ir::Graph& graph, ir::ValueId value);

}  // namespace offload::transforms
