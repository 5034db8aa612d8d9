// The order of the passes that suit every device. Each part keeps a graph's parameters and results.
#pragma once

#include "core/ir/graph.h"

namespace offload::transforms {

// From the evaluator's graph to the *structured* form, which still has its loops, maps, loads and stores. That is what
// a saved program holds, and what each target starts from.
ir::Graph simplify_structure(ir::Graph graph);

// From that to *array* form, which has whole-array ops for the maps, loads and stores, and for the loops that can be
// those.
ir::Graph to_array_form(ir::Graph graph);

}  // namespace offload::transforms
