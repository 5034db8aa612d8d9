#include "core/passes/pipeline.h"

#include <fmt/format.h>

#include <cstdlib>
#include <utility>

#include "core/ir/text.h"
#include "core/ir/verifier.h"
#include "core/passes/block_images.h"
#include "core/passes/delay_large_results.h"
#include "core/passes/drop_zero_signs.h"
#include "core/passes/finish_derivatives.h"
#include "core/passes/keep_updates_in_place.h"
#include "core/passes/legalize.h"
#include "core/passes/legalize_for_tpu.h"
#include "core/passes/lower_memory.h"
#include "core/passes/move_gates.h"
#include "core/passes/pin_rounding.h"
#include "core/passes/remove_dead_code.h"
#include "core/passes/select_kernels.h"
#include "core/passes/simplify_loops.h"
#include "core/passes/vectorize.h"

namespace offload::passes {
namespace {

ir::Graph finish(std::string_view stage, ir::Graph graph) {
  ir::verify(graph);
  ir::Graph clean = remove_dead_code(std::move(graph));
  if (std::getenv("OFFLOAD_PRINT_IR")) fmt::print(stderr, "# after {}\n{}", stage, ir::print(clean));
  return clean;
}

// Each pass copies the whole graph, so one that has nothing to work on is skipped.
template <class... Kinds>
bool has_any(const ir::Graph& graph) {
  for (size_t i = 0; i < graph.op_count(); ++i) {
    if ((graph.op(static_cast<ir::OpId>(i)).as<Kinds>() || ...)) return true;
  }
  return false;
}

void run(std::string_view name, ir::Graph (*pass)(const ir::Graph&), ir::Graph& graph) {
  graph = finish(name, pass(graph));
}

}  // namespace

ir::Graph prepare(ir::Graph graph) {
  using namespace ir;
  const bool has_derivatives = has_any<Variable, StopGradient, CustomGradient>(graph);
  graph = finish("evaluate", std::move(graph));
  if (has_derivatives) run("finish_derivatives", finish_derivatives, graph);
  if (has_any<While>(graph)) run("simplify_loops", simplify_loops, graph);
  run("vectorize", vectorize, graph);
  // Only now does a bias added in a broadcast look like an add of a broadcast, which is what kernels are matched on.
  run("lower_memory", lower_memory, graph);
  return graph;
}

ir::Graph optimize(ir::Graph graph, const Target& target) {
  using namespace ir;
  graph = remove_dead_code(std::move(graph));
  if (target.has_kernels &&
      has_any<Dot, Convolution, ConvolutionInput, ConvolutionFilter, ReduceWindow, WindowSelect, WindowScatter>(
          graph)) {
    run("drop_zero_signs", drop_zero_signs, graph);
    run("move_gates", move_gates, graph);
    run("select_kernels", select_kernels, graph);
    if (has_any<CustomCall>(graph)) run("block_images", block_images, graph);
  }
  if (target.may_be_tpu) run("legalize_for_tpu", legalize_for_tpu, graph);
  if (has_any<Bitcast, Scatter>(graph)) run("legalize", legalize, graph);
  if (target.is_cpu && has_any<While>(graph)) run("keep_updates_in_place", keep_updates_in_place, graph);
  if (target.is_cpu && has_any<Dot>(graph)) run("delay_large_results", delay_large_results, graph);
  // Last, since what it adds would hide the patterns that the others look for.
  run("pin_rounding", pin_rounding, graph);
  return graph;
}

}  // namespace offload::passes
