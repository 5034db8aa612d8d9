// The evaluator gives a large array that the call writes a vector of *marks*, with a flag for each element; see
// core/eval/heap/footprints.h. This looks at what the passes have made of them.
#pragma once

#include <vector>

#include "core/ir/graph.h"
#include "core/signature/signature.h"

namespace offload::driver {

// In array form, replaces marks with the cheapest results that say the same. The footprint of an input that
// `is_resident` costs nothing to compute, since it is needed only if a later call has that array on the host.
void simplify_footprints(ir::Graph& graph, signature::Signature& signature, const std::vector<bool>& is_resident,
                         bool may_patch, bool may_lend = false);

// The graph with an empty result in place of each array that has patches.
ir::Graph without_patched_arrays(const ir::Graph& graph, const signature::Signature& signature);

}  // namespace offload::driver
