#include "core/targets/cpu/codegen/shortcuts.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <unordered_set>

#include "core/targets/cpu/loops/cycles.h"

namespace offload::cpu {
namespace {

using namespace analysis;
using namespace ir;

// In cycles.
constexpr double kLeastSaving = 2.5;
constexpr size_t kMostCandidates = 16;
constexpr size_t kMostOps = 2000;

// The flag without which an op changes nothing.
std::optional<ValueId> switch_of(const Op& op) {
  return op.as<Store>() ? std::optional(op.operands[3]) : op.as<While>() ? std::optional(op.operands[0]) : std::nullopt;
}

// It is nothing if an inner loop would be in both copies.
double saving(const LoopAnalysis& analysis, const Implications& implications, const Op& loop, Literal literal) {
  using Outcome = Implications::Outcome;
  const Graph& graph = analysis.graph();
  std::unordered_set<ValueId> needed;
  const auto need = [&](ValueId used) {
    const Outcome outcome = implications.under(literal, used);
    if (const auto* value = get_if<ValueId>(&outcome)) needed.insert(*value);
  };
  std::ranges::for_each(loop.body.yields, need);
  double total = 0;
  for (const OpId id : loop.body.ops | std::views::reverse) {
    const Op& op = graph.op(id);
    if (std::ranges::count(op.results, literal.value) > 0) break;
    const bool is_off = switch_of(op) && implications.under(literal, *switch_of(op)) == Outcome(false);
    if (is_off) std::ranges::for_each(std::span(op.operands).first(op.as<Store>() ? 1 : op.operands.size()), need);
    if (is_off || std::ranges::none_of(op.results, [&](ValueId result) { return needed.contains(result); })) {
      // These skip themselves.
      total += has_body(op.kind) ? 1 : scalar_cycles(graph, op);
    } else if (is_loop(op)) {
      return 0;
    } else {
      graph.for_each_use(op, need);
    }
  }
  return total;
}

}  // namespace

std::optional<Literal> find_shortcut(const LoopAnalysis& analysis, const Implications& implications, const Op& loop) {
  const Graph& graph = analysis.graph();
  if (loop.body.ops.size() > kMostOps) return std::nullopt;
  const Guard to_go_on = loop.as<While>() ? implications.given(loop.body.yields[0], true) : Guard();
  std::set<Literal> candidates;
  for (const OpId id : loop.body.ops) {
    const std::optional<ValueId> flag = switch_of(graph.op(id));
    for (const Literal& literal : flag ? without(implications.given(*flag, true), to_go_on) : Guard()) {
      const bool is_own = analysis.owner(literal.value) == &loop && graph.definition(literal.value);
      if (is_own && candidates.size() < kMostCandidates) candidates.insert(!literal);
    }
  }
  std::optional<Literal> best;
  double most = kLeastSaving;
  for (const Literal& literal : candidates) {
    const double saved = saving(analysis, implications, loop, literal);
    if (saved > most) best = literal, most = saved;
  }
  return best;
}

}  // namespace offload::cpu
