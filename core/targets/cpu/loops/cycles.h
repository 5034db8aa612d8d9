// Rough times for the ops of loop form, in cycles of a processor that starts several instructions in each.
#pragma once

#include "core/analysis/loop_analysis.h"

namespace offload::cpu {

// Of an op that has no body.
double scalar_cycles(const ir::Graph& graph, const ir::Op& op);

// Whether it takes about as long for a whole register of elements.
bool has_vector_form(const ir::Graph& graph, const ir::Op& op);

// Of a While or a For. The first may be infinite.
double most_iterations(const analysis::LoopAnalysis& analysis, const ir::Op& loop);
double likely_iterations(const analysis::LoopAnalysis& analysis, const ir::Op& loop);

// Of any op, with no lanes.
double total_cycles(const analysis::LoopAnalysis& analysis, const ir::Op& op);

// With OFFLOAD_EAGER_LOOPS in the environment, a loop gets lanes, threads and blocks wherever it can, however little it
// gains. Tests on small arrays then take the paths that large ones do.
bool is_eager();

inline bool is_elementary(const ir::Op& op) {
  return op.as<ir::Elementwise>() && ir::is_elementary(op.as<ir::Elementwise>()->function);
}

}  // namespace offload::cpu
