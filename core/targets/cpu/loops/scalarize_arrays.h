#pragma once

#include "core/ir/graph.h"

namespace offload::cpu {

// Where each iteration of a long loop makes small arrays of its own, as a batch of 4×4 solves does, this unrolls the
// loops over those and keeps their elements as scalars. The iterations then need no memory, and can run across lanes. A
// position that depends on the data becomes a chain of selects. Assumes loop form.
ir::Graph scalarize_arrays(ir::Graph graph);

// Whether a map has many lanes, each with much work on small arrays. As array ops, those would make as many passes over
// memory, with the short dimensions innermost.
bool suits_scalars(const ir::Graph& graph, const ir::Op& map);

}  // namespace offload::cpu
