// Matrix products as loops.
#pragma once

#include "core/targets/cpu/arrays/elements.h"
#include "core/targets/cpu/arrays/inlining.h"
#include "core/targets/cpu/arrays/limits.h"

namespace offload::cpu {

// Whether a Dot can be loops, which add up in its own type.
bool suits_loops(const ir::Graph& graph, const ir::Op& dot);

Reading product_reading(const ir::Graph& graph, const ir::Op& dot, size_t operand);

// The vector of a Dot's elements, as far as `limits`, whose counts are the builder's.
ir::ValueId emit_product(const ir::Graph& source, const ir::Op& dot, const Limits& limits, ir::Builder& b,
                         Elements& elements);

}  // namespace offload::cpu
