#include "core/targets/tpu/pipeline.h"

#include "core/targets/tpu/legalize_for_tpu.h"
#include "core/targets/xla/legalize.h"
#include "core/targets/xla/lower_random.h"
#include "core/targets/xla/pin_rounding.h"
#include "core/transforms/form_branches.h"
#include "core/transforms/run_pass.h"

namespace offload::tpu {

using namespace ir;
using namespace transforms;

Graph optimize(Graph graph) {
  if (graph.has<RandomDraw, RandomSkip>()) run("expand_random", xla::expand_random, graph);
  run("legalize_for_tpu", legalize_for_tpu, graph);
  if (graph.has<Bitcast, Convert, Scatter>()) run("legalize", xla::legalize, graph);
  // After the passes that match patterns or outline loops, which would not look into a branch.
  run("form_branches", [](Graph whole) { return form_branches(std::move(whole), kDeviceBranchCost); }, graph);
  // Last, since what it adds would hide the patterns that the others look for.
  run("pin_rounding", xla::pin_rounding, graph);
  return graph;
}

}  // namespace offload::tpu
