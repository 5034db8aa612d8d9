#pragma once

#include "core/ir/graph.h"

namespace offload::cpu {

// Keeps XLA from computing an element anew each time that it is gathered.
//
// XLA fuses arithmetic into a gather of its result, and through a chain of them, such as the levels of a running sum,
// the work multiplies. So a gather that reads computed elements repeatedly becomes a call, which nothing fuses with.
ir::Graph isolate_gathers(const ir::Graph& graph);

}  // namespace offload::cpu
