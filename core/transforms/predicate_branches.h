#pragma once

#include "core/ir/graph.h"

namespace offload::transforms {

// The inverse of `form_branches`: replaces each If by its body and a select for each result. A loop in the body is
// entered only if the branch is taken, since it might not end otherwise.
ir::Graph predicate_branches(ir::Graph graph);

}  // namespace offload::transforms
