#pragma once

#include <functional>

#include "core/ir/graph.h"

namespace offload::transforms {

// A graph from a routine's operands to all its results, in structured form and without a batch. It may use others.
using DefineRoutine = std::function<ir::Graph(const ir::Routine&, const ir::Types& operands)>;

// Puts the ops of its definition in the place of each Routine, for a target that has no library to call.
ir::Graph inline_routines(const ir::Graph& graph, const DefineRoutine& define);

}  // namespace offload::transforms
