#pragma once

#include "core/ir/graph.h"

namespace offload::cpu {

// Joins Fors that go over the same columns of large matrices, where each needs only that column from those before it.
// A softmax then finds a column's maximum, its sum and its result while the column is in the cache.
ir::Graph fuse_columns(const ir::Graph& graph);

}  // namespace offload::cpu
