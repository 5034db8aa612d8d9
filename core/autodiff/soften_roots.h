// Second derivatives through a square root of zero, as in norm(r)^2 at r = 0.
//
// With y = sqrt(q), those of g(y) have the factor g'(y) / 2y. That is 0 / 0 there, and its limit is what counts. So the
// root of zero is taken to be a tiny number, while every comparison still sees the true values.
#pragma once

#include "core/autodiff/forward.h"

namespace offload::autodiff {

// The same function but for that. Where g'(0) is not zero there is no limit: the second derivative is then infinite
// if the first is for kTranspose, and otherwise huge. Assumes no maps.
ir::Graph soften_roots(const ir::Graph& graph, size_t inputs, Purpose purpose);

}  // namespace offload::autodiff
