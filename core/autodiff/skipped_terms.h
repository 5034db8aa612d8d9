#pragma once

#include "core/autodiff/dependence.h"

namespace offload::autodiff {

// Whether an op is select(x == c, a, b), where x varies and b evidently comes to a if x is c, as in
// `w == 0 ? total : total + w * term`. Wherever b does equal a, which a NaN can prevent, its derivative is the true
// one.
bool skips_term(const ir::Graph& graph, const ir::Op& op, const ValueSet& varied);

}  // namespace offload::autodiff
