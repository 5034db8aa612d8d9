#include "core/targets/tpu/pipeline.h"

#include "core/targets/tpu/legalize_for_tpu.h"
#include "core/targets/xla/legalize.h"
#include "core/targets/xla/pin_rounding.h"
#include "core/transforms/expand_ops.h"
#include "core/transforms/form_branches.h"
#include "core/transforms/pipeline/forms.h"
#include "core/transforms/pipeline/run_pass.h"

namespace offload::tpu {
namespace {

using namespace ir;
using namespace transforms;

Graph lower_structure(Graph graph, bool /*has_kernels*/) { return to_array_form(std::move(graph)); }

Graph optimize(Graph graph, const xla::Request& /*request*/) {
  run("expand_ops", expand_ops, graph);
  run("legalize_for_tpu", legalize_for_tpu, graph);
  run("legalize", xla::legalize, graph);
  // After the passes that match patterns or outline loops, which would not look into a branch.
  run("form_branches", [](Graph whole) { return form_branches(std::move(whole), kDeviceBranchCost); }, graph);
  // Last, since what it adds would hide the patterns that the others look for.
  run("pin_rounding", xla::pin_rounding, graph);
  return graph;
}

}  // namespace

constinit const xla::Pipeline kPipeline = {.lower_structure = lower_structure, .optimize = optimize};

}  // namespace offload::tpu
