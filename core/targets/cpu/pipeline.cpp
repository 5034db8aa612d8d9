#include "core/targets/cpu/pipeline.h"

#include "core/targets/cpu/delay_large_results.h"
#include "core/targets/cpu/isolate_gathers.h"
#include "core/targets/cpu/keep_updates_in_place.h"
#include "core/targets/cpu/select/block_images.h"
#include "core/targets/cpu/select/drop_zero_signs.h"
#include "core/targets/cpu/select/move_masks.h"
#include "core/targets/cpu/select/select_kernels.h"
#include "core/targets/cpu/unroll_loops.h"
#include "core/targets/xla/legalize.h"
#include "core/targets/xla/pin_rounding.h"
#include "core/transforms/expand_ops.h"
#include "core/transforms/form_branches.h"
#include "core/transforms/join_updates.h"
#include "core/transforms/pipeline/forms.h"
#include "core/transforms/pipeline/run_pass.h"

namespace offload::cpu {
namespace {

using namespace ir;
using namespace transforms;

Graph optimize(Graph graph, bool has_kernels) {
  if (has_kernels && graph.has(Trait::kProduct | Trait::kWindowed)) {
    run("drop_zero_signs", drop_zero_signs, graph);
    run("move_masks", move_masks, graph);
  }
  if (has_kernels) run("select_kernels", select_kernels, graph);
  if (graph.has<CustomCall>()) run("block_images", block_images, graph);
  run("expand_ops", expand_ops, graph);
  if (graph.has<Bitcast, Convert, Scatter>()) run("legalize", xla::legalize, graph);
  if (graph.has<DynamicUpdate>()) run("join_updates", join_updates, graph);
  if (graph.has<While>()) run("unroll_loops", unroll_loops, graph);
  // After the passes that match patterns or outline loops, which would not look into a branch.
  run("form_branches", [](Graph whole) { return form_branches(std::move(whole), kCpuBranchCost); }, graph);
  if (graph.has<While>()) run("keep_updates_in_place", keep_updates_in_place, graph);
  if (graph.has<Gather>()) run("isolate_gathers", isolate_gathers, graph);
  if (graph.has<Dot>()) run("delay_large_results", delay_large_results, graph);
  // Last, since what it adds would hide the patterns that the others look for.
  run("pin_rounding", xla::pin_rounding, graph);
  return graph;
}

}  // namespace

constinit const xla::Pipeline kPipeline = {.lower_structure = to_array_form, .optimize = optimize};

}  // namespace offload::cpu
