#include "core/analysis/work.h"

#include <cmath>

#include "core/ir/rules.h"

namespace offload::analysis {
namespace {

using namespace ir;

// For a loop whose iterations are not known.
constexpr int64_t kLikelyIterations = 32;
// A count with a larger bound than this has only that of its type.
constexpr int64_t kMostCountedIterations = int64_t{1} << 31;

// A loop over the elements of a smaller one, such as a dictionary's probing, is scalar code.
constexpr double kLargeArray = 256;

double size_of(const Graph& graph, ValueId value) { return static_cast<double>(graph.type(value).count()); }

double work_in(const Graph& graph, const Region& region, bool is_repeated);

double work_of(const Graph& graph, const Op& op, bool is_repeated) {
  if (const auto* loop = op.as<While>()) {
    const bool is_known =
        loop->is_counted && loop->most_iterations > 0 && loop->most_iterations < kMostCountedIterations;
    return static_cast<double>(is_known ? loop->most_iterations : kLikelyIterations) * work_in(graph, op.body, true);
  }
  if (const auto* map = op.as<Map>()) return static_cast<double>(product(map->shape)) * work_in(graph, op.body, true);
  if (op.as<DynamicSlice>() || op.as<DynamicUpdate>() || op.as<Load>() || op.as<Store>()) {
    return is_repeated && size_of(graph, op.operands[0]) >= kLargeArray ? 1 : 0;
  }
  return work(op.kind, graph.types(op.operands), graph.type(op.result()));
}

double work_in(const Graph& graph, const Region& region, bool is_repeated) {
  double total = 0;
  for (const OpId id : region.ops) total += work_of(graph, graph.op(id), is_repeated);
  // The scalar arithmetic of a loop over an array's elements is array work too.
  return is_repeated && total > 0 ? total + static_cast<double>(region.ops.size()) : total;
}

double bound_work(const Graph& graph, const Region& region) {
  double total = 0;
  for (const OpId id : region.ops) {
    const Op& op = graph.op(id);
    const auto* loop = op.as<While>();
    const double times = op.as<Map>()                ? static_cast<double>(product(op.as<Map>()->shape))
                         : !loop                     ? 1
                         : loop->most_iterations > 0 ? static_cast<double>(loop->most_iterations)
                                                     : INFINITY;
    total += 1 + (has_body(op.kind) ? times * bound_work(graph, op.body) : work_of(graph, op, false));
  }
  return total;
}

}  // namespace

double bound_work(const Graph& graph) { return bound_work(graph, graph.main); }
double estimate_work(const Graph& graph) { return work_in(graph, graph.main, false); }
double estimate_work(const Graph& graph, const Op& op) { return work_of(graph, op, false); }

}  // namespace offload::analysis
