#include "core/transforms/pipeline/forms.h"

#include <utility>

#include "core/transforms/finish_derivatives.h"
#include "core/transforms/loops/merge_loops.h"
#include "core/transforms/loops/raise_loops.h"
#include "core/transforms/loops/simplify_loops.h"
#include "core/transforms/loops/speculate_loops.h"
#include "core/transforms/lower_memory.h"
#include "core/transforms/pipeline/run_pass.h"
#include "core/transforms/vectorize.h"

namespace offload::transforms {

using namespace ir;

Graph simplify_structure(Graph graph) {
  graph = finish_stage("evaluate", std::move(graph));
  if (graph.has(Trait::kGuidesDerivative) || graph.has(Function::kScale))
    run("finish_derivatives", finish_derivatives, graph);
  if (graph.has<While>()) run("simplify_loops", simplify_loops, graph);
  return graph;
}

Graph to_array_form(Graph graph) {
  const auto is_derived = [](const Op& op) { return op.as<While>() && op.as<While>()->is_derived; };
  run("vectorize", vectorize, graph);
  run("raise_loops", raise_loops, graph);
  if (graph.any_op(is_derived)) run("merge_loops", merge_loops, graph);
  if (graph.has<While>()) run("speculate_loops", speculate_loops, graph);
  // Only now does a bias added in a broadcast look like an add of a broadcast, which is what kernels are matched on.
  run("lower_memory", lower_memory, graph);
  return graph;
}

}  // namespace offload::transforms
