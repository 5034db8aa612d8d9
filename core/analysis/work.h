#pragma once

#include "core/ir/graph.h"

namespace offload::analysis {

// Roughly how many operations on array elements one run of a graph in array form takes. Making, moving and slicing
// arrays count for nothing, and so does a loop that touches no large array.
double estimate_work(const ir::Graph& graph);

// The same for one op, outside any loop.
double estimate_work(const ir::Graph& graph, const ir::Op& op);

// The most ops on scalars that a graph can take, which is infinite if a loop has no bound.
double bound_work(const ir::Graph& graph);

}  // namespace offload::analysis
