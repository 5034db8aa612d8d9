#pragma once

#include "core/ir/graph.h"

namespace offload::ir {

// Whether no element of a float can be less than zero, as in a sum of squares. It may be NaN or -0.0. This drops the
// domain check of most square roots.
bool is_never_negative(const Graph& graph, ValueId value);

}  // namespace offload::ir
