#pragma once

#include "core/ir/graph.h"

namespace offload::xla {

// Keeps XLA from changing float results. Left alone, it fuses a * b + c, turns x / 3 into a multiplication, and
// regroups constants and quotients; Julia rounds after each operation. No flag of the CPU plugin stops all of that.
ir::Graph pin_rounding(const ir::Graph& graph);

}  // namespace offload::xla
