#include "core/transforms/pipeline.h"

#include <utility>

#include "core/transforms/finish_derivatives.h"
#include "core/transforms/lower_memory.h"
#include "core/transforms/merge_loops.h"
#include "core/transforms/raise_loops.h"
#include "core/transforms/run_pass.h"
#include "core/transforms/simplify_loops.h"
#include "core/transforms/speculate_loops.h"
#include "core/transforms/vectorize.h"

namespace offload::transforms {

ir::Graph prepare(ir::Graph graph) {
  using namespace ir;
  const bool has_derivatives = graph.has<Variable, StopGradient, CustomGradient>();
  graph = finish_stage("evaluate", std::move(graph));
  if (has_derivatives) run("finish_derivatives", finish_derivatives, graph);
  if (graph.has<While>()) run("simplify_loops", simplify_loops, graph);
  run("vectorize", vectorize, graph);
  run("raise_loops", raise_loops, graph);
  if (has_derivatives && graph.has<While>()) run("merge_loops", merge_loops, graph);
  if (graph.has<While>() && is_raising_enabled()) run("speculate_loops", speculate_loops, graph);
  // Only now does a bias added in a broadcast look like an add of a broadcast, which is what kernels are matched on.
  run("lower_memory", lower_memory, graph);
  return graph;
}

}  // namespace offload::transforms
