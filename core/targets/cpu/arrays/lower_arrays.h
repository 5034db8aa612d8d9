#pragma once

#include <vector>

#include "core/ir/graph.h"

namespace offload::cpu {

// Whether `lower_arrays` takes the op, and all that is in its body.
bool can_lower(const ir::Graph& graph, const ir::Op& op);

// From array ops and maps to *loop form*: scalar ops, loads and stores of one element, Fors, Whiles, Ifs and custom
// calls. Each tensor that remains is a vector, or a Reshape of one.
//
// Elementwise ops, rearrangements and reductions are fused. A result takes over the memory of an operand that is no
// longer needed, but not that of a parameter unless it `is_expendable`.
ir::Graph lower_arrays(const ir::Graph& graph, const std::vector<bool>& is_expendable);

}  // namespace offload::cpu
