#include "core/targets/cpu/delay_large_results.h"

#include <algorithm>

#include "core/analysis/uses.h"
#include "core/ir/rewriter.h"

namespace offload::cpu {
namespace {

using namespace analysis;
using namespace ir;

// A result of fewer elements, or of fewer than this many times its operands', has too little room to matter.
constexpr int64_t kMinElements = int64_t{1} << 22;
constexpr int64_t kMinGrowth = 8;

// The ops, in order, that make a result if it is worth delaying: a product, and perhaps a reshape.
std::vector<const Op*> delayable(const Graph& graph, const Uses& uses, ValueId result) {
  const Op* reshape = graph.defined_by<Reshape>(result);
  const Op* dot = graph.defined_by<Dot>(reshape ? reshape->operands[0] : result);
  if (!dot || uses.of(result).size() > 1 || uses.of(dot->result()).size() > 1) return {};
  const int64_t read = graph.type(dot->operands[0]).count() + graph.type(dot->operands[1]).count();
  if (graph.type(result).count() < std::max(kMinElements, kMinGrowth * read)) return {};
  return reshape ? std::vector{dot, reshape} : std::vector{dot};
}

}  // namespace

Graph delay_large_results(const Graph& graph) {
  const Uses uses(graph);
  std::vector<const Op*> delayed;
  Values held;
  Values awaited;
  for (const ValueId result : graph.main.yields) {
    const std::vector<const Op*> ops = delayable(graph, uses, result);
    delayed.insert(delayed.end(), ops.begin(), ops.end());
    if (ops.empty()) {
      awaited.push_back(result);
    } else {
      held = concat(std::move(held), ops[0]->operands);
    }
  }
  if (held.empty() || awaited.empty()) return graph;

  Builder b;
  Copier copier(graph, b);
  copier.bind(graph.main.parameters, b.inputs(graph.types(graph.main.parameters)));
  for (const OpId id : graph.main.ops) {
    if (std::ranges::find(delayed, &graph.op(id)) == delayed.end()) copier.copy(graph.op(id));
  }
  const Values operands = copier.lookup(concat(held, awaited));
  b.open();
  Values passed = b.parameters(b.graph().types(operands));
  passed.resize(held.size());
  Unpacker released(b.close(Call{}, operands, passed));
  for (const Op* op : delayed) {
    copier.bind(op->result(), b.add(op->kind, op->as<Dot>() ? released.some(2) : copier.lookup(op->operands)));
  }
  return std::move(b).finish(copier.lookup(graph.main.yields));
}

}  // namespace offload::cpu
