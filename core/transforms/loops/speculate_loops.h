#pragma once

#include "core/ir/graph.h"

namespace offload::transforms {

// Speeds up long scalar loops that could not be raised only because data decide where they end, or because an iteration
// overwrites what earlier ones read: searches and shifts. A new loop goes first. It takes a block of iterations side by
// side, for as long as none of them would be the last. The old loop then takes the iterations that remain.
//
// Assumes that `simplify_loops` and `vectorize` have run.
ir::Graph speculate_loops(ir::Graph graph);

}  // namespace offload::transforms
