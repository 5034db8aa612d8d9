// Rough times for the ops of loop form, in cycles of a processor that starts several instructions in each.
#pragma once

#include "core/ir/graph.h"

namespace offload::cpu {

// Of an op that has no body.
double scalar_cycles(const ir::Graph& graph, const ir::Op& op);

// Whether it takes about as long for a whole register of elements.
bool has_vector_form(const ir::Graph& graph, const ir::Op& op);

// `most` is a bound, which may be no more than that of a type.
double likely_iterations(double most, bool is_counted);

inline bool is_elementary(const ir::Op& op) {
  return op.as<ir::Elementwise>() && ir::is_elementary(op.as<ir::Elementwise>()->function);
}

}  // namespace offload::cpu
