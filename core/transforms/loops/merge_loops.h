#pragma once

#include "core/ir/graph.h"

namespace offload::transforms {

// Makes one loop of two from the same line that take the same iterations and have some float state in common. That is
// what differentiation leaves: the loop itself, for its result and its exceptions, and a copy that fills the tape.
ir::Graph merge_loops(ir::Graph graph);

}  // namespace offload::transforms
