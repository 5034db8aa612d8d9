// Puts the costly ops that only one side of a run-time branch needs into an If, so that they are skipped with it.
//
// Conditions that differ between elements stay selects. So do updates of a small part of an array, which XLA would do
// on a copy inside an If.
#pragma once

#include "core/analysis/demand.h"

namespace offload::transforms {

// The least that an arm must cost, in the units of `cost_of`. An accelerator has to tell its host the condition.
inline constexpr double kCpuBranchCost = 1 << 13;
inline constexpr double kDeviceBranchCost = 1 << 26;

ir::Graph form_branches(ir::Graph graph, double least_cost);

// The same for arms of scalar ops and loads, where a branch costs next to nothing.
ir::Graph form_scalar_branches(ir::Graph graph, double least_cost, analysis::Demand::Cost cost_of);

}  // namespace offload::transforms
