#pragma once

#include "core/ir/graph.h"

namespace offload::transforms {

// Replaces each map by whole-array ops: a value that varies with the lane gets the lanes as trailing dimensions.
// A load whose offset is affine in the lane's indices stays one strided load, and a loop runs until every lane is done.
// Assumes that no filters of a convolution, and no op of a later pass, vary with a lane.
ir::Graph vectorize(const ir::Graph& graph);

// The same, but for the maps that it `keeps`. It is not asked about those within a map that it does not keep.
ir::Graph vectorize_except(const ir::Graph& graph, const std::function<bool(const ir::Op&)>& keeps);

}  // namespace offload::transforms
