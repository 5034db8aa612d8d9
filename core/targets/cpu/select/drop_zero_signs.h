#pragma once

#include "core/ir/graph.h"

namespace offload::cpu {

// In Julia, `false * x` is a zero with the sign of `x`, and ChainRules writes a rectifier's derivative with such a
// product. Where those zeros only go into sums, which are free to lose their sign, this makes them plain zeros, so that
// the product becomes a mask. Assumes no dead code, and may leave some.
ir::Graph drop_zero_signs(const ir::Graph& graph);

}  // namespace offload::cpu
