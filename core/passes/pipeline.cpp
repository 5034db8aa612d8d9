#include "core/passes/pipeline.h"

#include <fmt/format.h>

#include <cstdlib>
#include <utility>

#include "core/ir/text.h"
#include "core/ir/verifier.h"
#include "core/passes/block_images.h"
#include "core/passes/finish_derivatives.h"
#include "core/passes/keep_updates_in_place.h"
#include "core/passes/legalize.h"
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

}  // namespace

ir::Graph optimize(ir::Graph graph, const Options& options) {
  using namespace ir;
  const auto run = [&](std::string_view name, Graph (*pass)(const Graph&)) { graph = finish(name, pass(graph)); };
  const bool has_derivatives = has_any<Variable, StopGradient, CustomGradient>(graph);
  graph = finish("evaluate", std::move(graph));
  if (has_derivatives) run("finish_derivatives", finish_derivatives);
  if (has_any<While>(graph)) run("simplify_loops", simplify_loops);
  run("vectorize", vectorize);
  // Only now does a bias added in a broadcast look like an add of a broadcast, which is what kernels are matched on.
  run("lower_memory", lower_memory);
  if (options.cpu_kernels &&
      has_any<Dot, Convolution, ConvolutionInput, ConvolutionFilter, ReduceWindow, WindowSelect, WindowScatter>(
          graph)) {
    run("move_gates", move_gates);
    run("select_kernels", select_kernels);
    if (has_any<CustomCall>(graph)) run("block_images", block_images);
  }
  if (has_any<Bitcast, Scatter>(graph)) run("legalize", legalize);
  if (has_any<While>(graph)) run("keep_updates_in_place", keep_updates_in_place);
  // Last, since what it adds would hide the patterns that the others look for.
  run("pin_rounding", pin_rounding);
  return graph;
}

}  // namespace offload::passes
