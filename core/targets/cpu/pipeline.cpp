#include "core/targets/cpu/pipeline.h"

#include "core/targets/cpu/arrays/lower_arrays.h"
#include "core/targets/cpu/arrays/padding_analysis.h"
#include "core/targets/cpu/arrays/unfold_convolutions.h"
#include "core/targets/cpu/call_hosts.h"
#include "core/targets/cpu/delay_large_results.h"
#include "core/targets/cpu/fence_clocks.h"
#include "core/targets/cpu/generate_code.h"
#include "core/targets/cpu/loops/scalarize_arrays.h"
#include "core/targets/cpu/select/block_images.h"
#include "core/targets/cpu/select/drop_padding_masks.h"
#include "core/targets/cpu/select/drop_zero_signs.h"
#include "core/targets/cpu/select/move_masks.h"
#include "core/targets/cpu/select/select_kernels.h"
#include "core/targets/cpu/select/shorten_batches.h"
#include "core/targets/cpu/select/shorten_sums.h"
#include "core/targets/cpu/split_concatenations.h"
#include "core/targets/xla/legalize.h"
#include "core/targets/xla/pin_rounding.h"
#include "core/transforms/expand_ops.h"
#include "core/transforms/form_branches.h"
#include "core/transforms/join_updates.h"
#include "core/transforms/loops/merge_loops.h"
#include "core/transforms/loops/nest_tapes.h"
#include "core/transforms/lower_memory.h"
#include "core/transforms/pipeline/forms.h"
#include "core/transforms/pipeline/run_pass.h"
#include "core/transforms/vectorize.h"

namespace offload::cpu {
namespace {

using namespace ir;
using namespace transforms;

// Loops stay loops, and so do the maps around them, since each lane can then take its own number of iterations. So do
// maps over small arrays. Others become array ops, among which kernels are found.
Graph lower_structure(Graph graph, bool has_kernels) {
  if (!has_kernels) return to_array_form(std::move(graph));
  const auto vectorize = [](const Graph& maps) {
    return vectorize_except(maps, [&](const Op& map) {
      return (!find_ops<While>(maps, map.body).empty() || suits_scalars(maps, map)) && can_lower(maps, map);
    });
  };
  const auto is_derived = [](const Op& op) { return op.as<While>() && op.as<While>()->is_derived; };
  run("vectorize", vectorize, graph);
  if (graph.any_op(is_derived)) {
    run("merge_loops", merge_loops, graph);
    run("nest_tapes", nest_tapes, graph);
  }
  if (graph.has<Load>()) run("lower_fixed_loads", lower_fixed_loads, graph);
  return graph;
}

Graph branch(Graph graph) { return form_branches(std::move(graph), kCpuBranchCost); }

Graph optimize_for_xla(Graph graph) {
  run("expand_ops", expand_ops, graph);
  run("legalize", xla::legalize, graph);
  if (graph.has<DynamicUpdate>()) run("join_updates", join_updates, graph);
  // After the passes that match patterns, which would not look into a branch.
  run("form_branches", branch, graph);
  if (graph.has<Dot>()) run("delay_large_results", delay_large_results, graph);
  // Last, since what it adds would hide the patterns that the others look for.
  run("pin_rounding", xla::pin_rounding, graph);
  return graph;
}

Graph optimize(Graph graph, const xla::Request& request) {
  if (graph.has<Collective>()) run("call_hosts", call_hosts, graph);
  if (graph.any_op(may_tell_time)) run("fence_clocks", fence_clocks, graph);
  if (!request.has_kernels) return optimize_for_xla(std::move(graph));
  if (graph.has<Iota>()) run("normalize_masks", normalize_masks, graph);
  const bool is_padded = has_masks(graph);
  if (is_padded) {
    // A branch that came later would hide from the ops before it that their padding is not needed.
    run("form_branches", branch, graph);
    run("shorten_sums", shorten_sums, graph);
    run("drop_padding_masks", drop_padding_masks, graph);
  }
  if (graph.has(Trait::kProduct | Trait::kWindowed)) {
    run("drop_zero_signs", drop_zero_signs, graph);
    run("move_masks", move_masks, graph);
  }
  run("select_kernels", select_kernels, graph);
  if (graph.has<CustomCall>()) run("block_images", block_images, graph);
  const auto has_loops = [](const Op& op) { return op.as<CumulativeSum>() || op.as<Undefined>(); };
  run("expand_ops", [&](Graph whole) { return expand_ops_except(std::move(whole), has_loops); }, graph);
  if (is_padded && graph.has<CustomCall>()) run("shorten_batches", shorten_batches, graph);
  if (!is_padded) run("form_branches", branch, graph);
  if (!request.generates_code) return graph;
  if (graph.has(Trait::kWindowed)) run("unfold_convolutions", unfold_convolutions, graph);
  run("split_concatenations", split_concatenations, graph);
  run("generate_code", [&](const Graph& calls) { return generate_code(calls, request); }, graph);
  if (graph.has<Dot>()) run("delay_large_results", delay_large_results, graph);
  return graph;
}

}  // namespace

constinit const xla::Pipeline kPipeline = {.lower_structure = lower_structure, .optimize = optimize};

}  // namespace offload::cpu
