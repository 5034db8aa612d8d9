#include "test/core/passes/named_passes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <utility>
#include <vector>

#include "core/autodiff/autodiff.h"
#include "core/ir/rewriter.h"
#include "core/targets/cpu/arrays/lower_arrays.h"
#include "core/targets/cpu/arrays/recompute_samples.h"
#include "core/targets/cpu/delay_large_results.h"
#include "core/targets/cpu/fence_clocks.h"
#include "core/targets/cpu/loops/distribute_loops.h"
#include "core/targets/cpu/loops/drop_dead_fills.h"
#include "core/targets/cpu/loops/fuse_columns.h"
#include "core/targets/cpu/loops/order_reads.h"
#include "core/targets/cpu/loops/parallelize_loops.h"
#include "core/targets/cpu/loops/scalarize_arrays.h"
#include "core/targets/cpu/loops/tile_loops.h"
#include "core/targets/cpu/select/block_images.h"
#include "core/targets/cpu/select/drop_padding_masks.h"
#include "core/targets/cpu/select/drop_zero_signs.h"
#include "core/targets/cpu/select/move_masks.h"
#include "core/targets/cpu/select/select_kernels.h"
#include "core/targets/cpu/select/shorten_batches.h"
#include "core/targets/cpu/select/shorten_sums.h"
#include "core/targets/gpu/count_loops.h"
#include "core/targets/gpu/defer_broadcasts.h"
#include "core/targets/gpu/divide_exactly.h"
#include "core/targets/gpu/factor_sums.h"
#include "core/targets/gpu/fuse_rows.h"
#include "core/targets/gpu/legalize_for_gpu.h"
#include "core/targets/gpu/outline_gpu_kernels.h"
#include "core/targets/tpu/legalize_for_tpu.h"
#include "core/targets/xla/legalize.h"
#include "core/targets/xla/pin_rounding.h"
#include "core/transforms/expand_ops.h"
#include "core/transforms/finish_derivatives.h"
#include "core/transforms/form_branches.h"
#include "core/transforms/join_updates.h"
#include "core/transforms/loops/merge_loops.h"
#include "core/transforms/loops/nest_tapes.h"
#include "core/transforms/loops/promote_memory.h"
#include "core/transforms/loops/raise_loops.h"
#include "core/transforms/loops/simplify_loops.h"
#include "core/transforms/loops/speculate_loops.h"
#include "core/transforms/lower_memory.h"
#include "core/transforms/predicate_branches.h"
#include "core/transforms/remove_dead_code.h"
#include "core/transforms/vectorize.h"

namespace offload::opt {
namespace {

using namespace cpu;
using namespace gpu;
using namespace tpu;
using namespace transforms;
using namespace xla;
using namespace analysis;
using namespace ir;

// With respect to the float parameters. A tangent for each of those, or a cotangent for each result, follows them.
Graph differentiate(const Graph& graph, bool is_reverse) {
  Builder b;
  Values arguments = b.inputs(graph.types(graph.main.parameters));
  Values variables;
  for (ValueId& argument : arguments) {
    if (is_float(b.type(argument).element)) variables.push_back(argument = b.add(Variable{}, {argument}));
  }
  const Values results = inline_graph(b, graph, arguments);
  const Values given = b.inputs(b.graph().types(is_reverse ? results : variables));
  Values derivatives = is_reverse ? autodiff::pull_back(b, variables, results, given, autodiff::Use::kFinal)
                                  : autodiff::push_forward(b, variables, given, results, autodiff::Use::kFinal);
  return std::move(b).finish(std::move(derivatives));
}

const std::vector<NamedPass>& all_passes() {
  static const std::vector<NamedPass> passes = {
      {"count_loops", count_loops},
      {"defer_broadcasts", defer_broadcasts},
      {"delay_large_results", delay_large_results},
      {"distribute_loops", distribute_loops},
      {"divide_exactly", divide_exactly},
      {"drop_dead_fills", drop_dead_fills},
      {"drop_padding_masks", drop_padding_masks},
      {"drop_zero_signs", drop_zero_signs},
      {"expand_ops", expand_ops},
      {"factor_sums", factor_sums},
      {"fence_clocks", fence_clocks, false},
      {"finish_derivatives", finish_derivatives},
      {"join_updates", join_updates},
      {"legalize", legalize},
      {"legalize_for_gpu", legalize_for_gpu},
      {"legalize_for_tpu", legalize_for_tpu},
      {"lower_arrays",
       [](const Graph& graph) { return lower_arrays(graph, std::vector<bool>(graph.main.parameters.size())); }},
      {"lower_memory", lower_memory},
      {"merge_loops", merge_loops},
      {"move_masks", move_masks},
      {"nest_tapes", nest_tapes},
      {"normalize_masks", normalize_masks},
      {"order_reads", order_reads},
      {"parallelize_loops", parallelize_loops},
      {"pin_rounding", pin_rounding},
      {"predicate_branches", predicate_branches},
      {"raise_loops", raise_loops},
      {"recompute_samples", recompute_samples},
      {"remove_dead_code", remove_dead_code},
      {"scalarize_arrays", scalarize_arrays},
      {"shorten_sums", shorten_sums},
      {"simplify_loops", simplify_loops},
      {"speculate_loops", speculate_loops},
      {"vectorize", vectorize},
      // A small cost, so that the tests can be small.
      {"form_branches", [](const Graph& graph) { return form_branches(graph, 64); }},
      {"promote_memory", [](const Graph& graph) { return promote_memory(LoopAnalysis(graph)).value_or(graph); }},
      {"block_images", block_images, false},
      {"fuse_columns", fuse_columns, false},
      {"fuse_rows", fuse_rows, false},
      {"outline_gpu_kernels", outline_gpu_kernels, false},
      {"select_kernels", select_kernels, false},
      {"shorten_batches", shorten_batches, false},
      {"tile_loops", tile_loops, false},
      {"pull_back", [](const Graph& graph) { return differentiate(graph, true); }, false},
      {"push_forward", [](const Graph& graph) { return differentiate(graph, false); }, false},
  };
  return passes;
}

}  // namespace

const NamedPass& pass_named(std::string_view name) {
  const auto found = std::ranges::find(all_passes(), name, &NamedPass::name);
  if (found != all_passes().end()) return *found;
  throw Error(fmt::format("there is no pass named {}. There are: {}", name,
                          fmt::join(all_passes() | std::views::transform(&NamedPass::name), ", ")));
}

}  // namespace offload::opt
