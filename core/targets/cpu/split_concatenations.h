#pragma once

#include "core/ir/graph.h"

namespace offload::cpu {

// Turns a concatenation of many arrays into a copy of each, and likewise the many slices that its gradient returns.
// Such copies can be cut into stages that share their code. Otherwise LLVM's time would grow with the square of their
// number, and XLA would compile a function for each slice.
ir::Graph split_concatenations(ir::Graph graph);

}  // namespace offload::cpu
