#pragma once

#include "core/ir/graph.h"

namespace offload::ir {

// Throws an Error unless every value is defined once, before its uses and in their scope, and every op obeys its rule.
void verify(const Graph& graph);

}  // namespace offload::ir
