// Puts the costly ops that only one side of a run-time branch needs into an If, so that they are skipped with it.
//
// Conditions that differ between elements stay selects. So do updates of a small part of an array, which XLA would do
// on a copy inside an If. Assumes that there are no maps, loads or stores.
#pragma once

#include "core/ir/graph.h"

namespace offload::transforms {

// The least that an arm must cost, in the units of `cost_of`. An accelerator has to tell its host the condition.
inline constexpr double kCpuBranchCost = 1 << 13;
inline constexpr double kDeviceBranchCost = 1 << 26;

ir::Graph form_branches(ir::Graph graph, double least_cost);

}  // namespace offload::transforms
