#pragma once

#include "core/ir/graph.h"

namespace offload::passes {

struct Options {
  bool cpu_kernels = true;
};

// From the evaluator's graph to one that has a StableHLO counterpart for each op, with the same parameters and results.
// With OFFLOAD_PRINT_IR set in the environment, it prints the graph after each pass to the standard error stream.
ir::Graph optimize(ir::Graph graph, const Options& options);

}  // namespace offload::passes
