#include "core/targets/gpu/pipeline.h"

#include "core/targets/gpu/count_loops.h"
#include "core/targets/gpu/defer_broadcasts.h"
#include "core/targets/gpu/divide_exactly.h"
#include "core/targets/gpu/factor_sums.h"
#include "core/targets/gpu/fuse_rows.h"
#include "core/targets/gpu/legalize_for_gpu.h"
#include "core/targets/gpu/outline_gpu_kernels.h"
#include "core/targets/xla/legalize.h"
#include "core/targets/xla/pin_rounding.h"
#include "core/transforms/expand_ops.h"
#include "core/transforms/form_branches.h"
#include "core/transforms/join_updates.h"
#include "core/transforms/pipeline/forms.h"
#include "core/transforms/pipeline/run_pass.h"

namespace offload::gpu {
namespace {

using namespace ir;
using namespace transforms;

Graph lower_structure(Graph graph, bool /*has_kernels*/) { return to_array_form(std::move(graph)); }

Graph optimize(Graph graph, const xla::Request& request) {
  run("expand_ops", expand_ops, graph);
  run("legalize", xla::legalize, graph);
  // Early, since the rest is for the ops that XLA compiles.
  if (request.has_kernels && graph.has<While>()) run("outline_gpu_kernels", outline_gpu_kernels, graph);
  if (graph.has<While>()) run("count_loops", count_loops, graph);
  run("defer_broadcasts", defer_broadcasts, graph);
  if (graph.has<Reduce>()) run("factor_sums", factor_sums, graph);
  if (graph.has<Dot, Convolution, ConvolutionInput>()) run("legalize_for_gpu", legalize_for_gpu, graph);
  if (graph.has<DynamicUpdate>()) run("join_updates", join_updates, graph);
  if (request.has_kernels && graph.has<Reduce>()) run("fuse_rows", fuse_rows, graph);
  // After the kernels, whose own division is exact.
  run("divide_exactly", divide_exactly, graph);
  // After the passes that match patterns or outline loops, which would not look into a branch.
  run("form_branches", [](Graph whole) { return form_branches(std::move(whole), kDeviceBranchCost); }, graph);
  // Last, since what it adds would hide the patterns that the others look for.
  run("pin_rounding", xla::pin_rounding, graph);
  return graph;
}

}  // namespace

constinit const xla::Pipeline kPipeline = {.lower_structure = lower_structure, .optimize = optimize};

}  // namespace offload::gpu
