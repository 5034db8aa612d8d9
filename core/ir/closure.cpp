#include "core/ir/closure.h"

#include <unordered_set>
#include <utility>

#include "core/ir/rewriter.h"

namespace offload::ir {
namespace {

void collect_definitions(const Graph& graph, const Region& region, std::unordered_set<ValueId>& defined) {
  defined.insert(region.parameters.begin(), region.parameters.end());
  for (const OpId id : region.ops) {
    defined.insert(graph.op(id).results.begin(), graph.op(id).results.end());
    collect_definitions(graph, graph.op(id).body, defined);
  }
}

}  // namespace

Closure close_over(const Graph& source, const Region& region) {
  Builder b;
  Copier copier(source, b);
  const Values parameters = b.inputs(source.types(region.parameters));
  std::unordered_set<ValueId> known;
  collect_definitions(source, region, known);
  Values captured;
  source.for_each_use({Map{}, {}, {}, region}, [&](ValueId used) {
    if (!known.insert(used).second) return;
    const auto bits = source.splat(used);
    if (!bits) captured.push_back(used);
    copier.bind(used, bits ? b.splat(source.type(used), *bits) : b.input(source.type(used)));
  });
  Values results = copier.apply(region, parameters);
  return {std::move(b).finish(std::move(results)), std::move(captured)};
}

}  // namespace offload::ir
