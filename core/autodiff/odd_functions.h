// sign(z) * g(abs(z)) is smooth at zero if g is zero there, although sign(0) would hide all of its slope.
#pragma once

#include "core/autodiff/dependence.h"
#include "core/ir/rewriter.h"

namespace offload::autodiff {

// The factors of a product that `copier` has copied into `b`, as its derivative should see them. In such a function the
// sign is then that of zero's sign bit, which is also the side that ties.h takes for the `abs`.
ir::Values factors_beside_zero(ir::Builder& b, const ir::Copier& copier, const ir::Graph& graph, const ir::Op& product,
                               const ValueSet& varied);

}  // namespace offload::autodiff
