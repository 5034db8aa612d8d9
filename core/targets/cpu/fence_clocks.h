#pragma once

#include "core/ir/graph.h"

namespace offload::cpu {

// Ops are pure, so nothing else keeps the work that a program times between its two readings of the clock. This makes
// each reading wait for the earlier ops of its region whose results are still needed. `generate_code` makes the later
// ones wait for the reading.
ir::Graph fence_clocks(const ir::Graph& graph);

// Whether an op reads the clock, or fetches an answer for which the host may have.
bool may_tell_time(const ir::Op& op);

}  // namespace offload::cpu
