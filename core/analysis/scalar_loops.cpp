#include "core/analysis/scalar_loops.h"

#include <algorithm>
#include <optional>

namespace offload::analysis {
namespace {

using namespace ir;

// In iterations. A GPU takes over a millisecond for so many.
constexpr double kLongScalarLoop = 1e5;
// A larger bound is only that of a counter's type.
constexpr int64_t kLargestTrueBound = int64_t{1} << 31;

// A loop that something else may end is taken to run its course only if an array is what bounds it.
double likely_iterations(const Graph& graph, const Op& loop) {
  const While& kind = *loop.as<While>();
  const auto reads_enough = [&](OpId id) {
    const Op& op = graph.op(id);
    return op.is(Trait::kReadsPart) && graph.type(op.operands[0]).count() >= kind.most_iterations;
  };
  const bool is_known = kind.most_iterations > 0 && kind.most_iterations < kLargestTrueBound &&
                        (kind.is_counted || std::ranges::any_of(loop.body.ops, reads_enough));
  return is_known ? static_cast<double>(kind.most_iterations) : 1;
}

// With those of the loops in it. Nothing if it computes on arrays.
std::optional<double> scalar_iterations(const Graph& graph, const Op& loop) {
  double inner = 0;
  for (const OpId id : loop.body.ops) {
    const Op& op = graph.op(id);
    if (op.as<While>()) {
      const std::optional<double> count = scalar_iterations(graph, op);
      if (!count) return std::nullopt;
      inner += *count;
    } else if (!op.as<Reshape>()) {
      const auto is_array = [&](ValueId value) { return graph.type(value).count() > 1; };
      const bool is_access = op.is(Trait::kReadsPart | Trait::kUpdatesPart);
      if (std::ranges::any_of(std::span(op.operands).subspan(is_access ? 1 : 0), is_array)) return std::nullopt;
      if (!op.is(Trait::kUpdatesPart) && is_array(op.result())) return std::nullopt;
    }
  }
  return likely_iterations(graph, loop) * std::max(inner, 1.0);
}

void add_long_scalar_loops(const Graph& graph, const Region& region, std::vector<const Op*>& found) {
  for (const OpId id : region.ops) {
    const Op& op = graph.op(id);
    if (!op.as<While>() || op.as<While>()->is_derived) continue;
    if (scalar_iterations(graph, op).value_or(0) >= kLongScalarLoop) found.push_back(&op);
    add_long_scalar_loops(graph, op.body, found);
  }
}

}  // namespace

std::vector<const Op*> long_scalar_loops(const Graph& graph) {
  std::vector<const Op*> found;
  add_long_scalar_loops(graph, graph.main, found);
  return found;
}

}  // namespace offload::analysis
