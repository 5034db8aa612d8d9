// Lifting part of a graph out as a graph of its own.
#pragma once

#include "core/ir/graph.h"

namespace offload::ir {

struct Closure {
  Graph graph;      // takes the region's parameters, then the captured values
  Values captured;  // of the source
};

// Constants and their broadcasts are copied, not captured, so that they stay known.
Closure close_over(const Graph& source, const Region& region);

}  // namespace offload::ir
