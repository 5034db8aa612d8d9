// The order of the passes. Each half keeps a graph's parameters and results. With OFFLOAD_PRINT_IR set in the
// environment, they print the graph after each pass to the standard error stream. With OFFLOAD_CHECK_PASSES, they
// interpret it before and after each pass, and throw if the results differ.
#pragma once

#include "core/ir/graph.h"

namespace offload::passes {

// From the evaluator's graph to one of whole-array ops, which suits any device.
ir::Graph prepare(ir::Graph graph);

struct Target {
  bool is_cpu = false;
  bool is_gpu = false;
  bool has_kernels = false;
  bool may_be_tpu = false;
};

// From that to one that has a StableHLO counterpart for each op.
ir::Graph optimize(ir::Graph graph, const Target& target);

}  // namespace offload::passes
