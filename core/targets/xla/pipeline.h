#pragma once

#include "core/ir/graph.h"

namespace offload::xla {

// The passes for one kind of device. Each half keeps a graph's parameters and results. Between the two, the driver
// drops those that have proved needless.
struct Pipeline {
  // From the structured form to array form; see transforms/pipeline/forms.h. This is where a target decides what
  // becomes of each loop and map.
  ir::Graph (*lower_structure)(ir::Graph);
  // From that to ops that `emit` takes. Without `has_kernels`, it leaves everything to XLA.
  ir::Graph (*optimize)(ir::Graph, bool has_kernels);
};

}  // namespace offload::xla
