#include "core/passes/pipeline.h"

#include <fmt/format.h>

#include <cstdlib>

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

ir::Graph finish(std::string_view stage, const ir::Graph& graph) {
  ir::verify(graph);
  ir::Graph clean = remove_dead_code(graph);
  if (std::getenv("OFFLOAD_PRINT_IR")) fmt::print(stderr, "# after {}\n{}", stage, ir::print(clean));
  return clean;
}

}  // namespace

ir::Graph optimize(const ir::Graph& graph, const Options& options) {
  ir::Graph result = finish("evaluate", graph);
  result = finish("finish_derivatives", finish_derivatives(result));
  result = finish("simplify_loops", simplify_loops(result));
  result = finish("vectorize", vectorize(result));
  // Only now does a bias added in a broadcast look like an add of a broadcast, which is what kernels are matched on.
  result = finish("lower_memory", lower_memory(result));
  if (options.cpu_kernels) {
    result = finish("move_gates", move_gates(result));
    result = finish("select_kernels", select_kernels(result));
    result = finish("block_images", block_images(result));
  }
  result = finish("legalize", legalize(result));
  result = finish("keep_updates_in_place", keep_updates_in_place(result));
  // Last, since what it adds would hide the patterns that the others look for.
  return finish("pin_rounding", pin_rounding(result));
}

}  // namespace offload::passes
