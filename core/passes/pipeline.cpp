#include "core/passes/pipeline.h"

#include <fmt/format.h>

#include <cstdlib>
#include <optional>
#include <utility>

#include "core/interpreter/equivalence.h"
#include "core/ir/text.h"
#include "core/ir/verifier.h"
#include "core/passes/block_images.h"
#include "core/passes/count_loops.h"
#include "core/passes/defer_broadcasts.h"
#include "core/passes/delay_large_results.h"
#include "core/passes/divide_exactly.h"
#include "core/passes/drop_zero_signs.h"
#include "core/passes/factor_sums.h"
#include "core/passes/finish_derivatives.h"
#include "core/passes/form_branches.h"
#include "core/passes/fuse_rows.h"
#include "core/passes/isolate_gathers.h"
#include "core/passes/join_updates.h"
#include "core/passes/keep_updates_in_place.h"
#include "core/passes/legalize.h"
#include "core/passes/legalize_for_gpu.h"
#include "core/passes/legalize_for_tpu.h"
#include "core/passes/lower_memory.h"
#include "core/passes/lower_random.h"
#include "core/passes/merge_loops.h"
#include "core/passes/move_gates.h"
#include "core/passes/outline_gpu_kernels.h"
#include "core/passes/pin_rounding.h"
#include "core/passes/raise_loops.h"
#include "core/passes/remove_dead_code.h"
#include "core/passes/select_kernels.h"
#include "core/passes/simplify_loops.h"
#include "core/passes/speculate_loops.h"
#include "core/passes/unroll_loops.h"
#include "core/passes/vectorize.h"

namespace offload::passes {
namespace {

ir::Graph finish(std::string_view stage, ir::Graph graph) {
  ir::verify(graph);
  ir::Graph clean = remove_dead_code(std::move(graph));
  if (std::getenv("OFFLOAD_PRINT_IR")) fmt::print(stderr, "# after {}\n{}", stage, ir::print(clean));
  return clean;
}

void run(std::string_view name, const auto& pass, ir::Graph& graph) {
  const std::optional<ir::Graph> before = std::getenv("OFFLOAD_CHECK_PASSES") ? std::optional(graph) : std::nullopt;
  graph = finish(name, pass(std::move(graph)));
  if (before) interpreter::check_equivalent(*before, graph, name);
}

void optimize_for_gpu(ir::Graph& graph, bool has_kernels) {
  using namespace ir;
  // First, since the rest is for the ops that XLA compiles.
  if (has_kernels && graph.has<While>()) run("outline_gpu_kernels", outline_gpu_kernels, graph);
  if (graph.has<While>()) run("count_loops", count_loops, graph);
  run("defer_broadcasts", defer_broadcasts, graph);
  if (graph.has<Reduce>()) run("factor_sums", factor_sums, graph);
  if (graph.has<Dot, Convolution, ConvolutionInput>()) run("legalize_for_gpu", legalize_for_gpu, graph);
  if (graph.has<DynamicUpdate>()) run("join_updates", join_updates, graph);
  if (has_kernels && graph.has<Reduce>()) run("fuse_rows", fuse_rows, graph);
  // After the kernels, whose own division is exact.
  run("divide_exactly", divide_exactly, graph);
}

}  // namespace

ir::Graph prepare(ir::Graph graph) {
  using namespace ir;
  const bool has_derivatives = graph.has<Variable, StopGradient, CustomGradient>();
  graph = finish("evaluate", std::move(graph));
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

ir::Graph optimize(ir::Graph graph, const Target& target) {
  using namespace ir;
  graph = remove_dead_code(std::move(graph));
  if (target.is_cpu && target.has_kernels &&
      graph.has<Dot, Convolution, ConvolutionInput, ConvolutionFilter, ReduceWindow, WindowSelect, WindowScatter>()) {
    run("drop_zero_signs", drop_zero_signs, graph);
    run("move_gates", move_gates, graph);
    run("select_kernels", select_kernels, graph);
    if (graph.has<CustomCall>()) run("block_images", block_images, graph);
  }
  if (graph.has<RandomDraw, RandomSkip>()) {
    run("lower_random", target.is_cpu && target.has_kernels ? call_random_kernels : expand_random, graph);
  }
  if (target.may_be_tpu) run("legalize_for_tpu", legalize_for_tpu, graph);
  if (graph.has<Bitcast, Convert, Scatter>()) run("legalize", legalize, graph);
  if (target.is_gpu) optimize_for_gpu(graph, target.has_kernels);
  if (target.is_cpu && graph.has<DynamicUpdate>()) run("join_updates", join_updates, graph);
  if (target.is_cpu && graph.has<While>()) run("unroll_loops", unroll_loops, graph);
  // After the passes that match patterns or outline loops, which would not look into a branch.
  const double least_cost = target.is_cpu ? kCpuBranchCost : kDeviceBranchCost;
  run("form_branches", [&](Graph whole) { return form_branches(std::move(whole), least_cost); }, graph);
  if (target.is_cpu && graph.has<While>()) run("keep_updates_in_place", keep_updates_in_place, graph);
  if (target.is_cpu && graph.has<Gather>()) run("isolate_gathers", isolate_gathers, graph);
  if (target.is_cpu && graph.has<Dot>()) run("delay_large_results", delay_large_results, graph);
  // Last, since what it adds would hide the patterns that the others look for.
  run("pin_rounding", pin_rounding, graph);
  return graph;
}

}  // namespace offload::passes
