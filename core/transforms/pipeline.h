// The order of the passes that suit every device.
#pragma once

#include "core/ir/graph.h"

namespace offload::transforms {

// From the evaluator's graph to one of whole-array ops, with the same parameters and results.
ir::Graph prepare(ir::Graph graph);

}  // namespace offload::transforms
