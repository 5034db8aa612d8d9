#pragma once

#include "core/ir/graph.h"

namespace offload::cpu {

// Gives one form to the comparisons of an index with a bounded run-time length; see arrays/limits.h.
ir::Graph normalize_masks(ir::Graph graph);

// Removes the masks that only decide what the padding of a tensor holds, where nothing needs that padding. The ops on
// arrays of a run-time size are then those for a static size, among which kernels are found. Assumes no dead code.
ir::Graph drop_padding_masks(const ir::Graph& graph);

}  // namespace offload::cpu
