#include "core/targets/cpu/codegen/shortcuts.h"

#include <algorithm>
#include <map>
#include <optional>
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
constexpr size_t kMostCandidates = 32;
constexpr size_t kMostShortcuts = 3;
constexpr size_t kMostCopiedOps = 64;
constexpr size_t kMostOps = 2000;

// The flag without which an op changes nothing.
std::optional<ValueId> switch_of(const Op& op) {
  return op.as<Store>()                  ? std::optional(op.operands[3])
         : op.as<While>() || op.as<If>() ? std::optional(op.operands[0])
                                         : std::nullopt;
}

// It is nothing if an inner loop or a long arm would be in both copies.
double saving(const LoopAnalysis& analysis, const Implications& implications, const Region& body, Literal literal) {
  using Outcome = Implications::Outcome;
  const Graph& graph = analysis.graph();
  std::unordered_set<ValueId> needed;
  const auto need = [&](ValueId used) {
    const Outcome outcome = implications.under(literal, used);
    if (const auto* value = get_if<ValueId>(&outcome)) needed.insert(*value);
  };
  std::ranges::for_each(body.yields, need);
  double total = 0;
  for (const OpId id : body.ops | std::views::reverse) {
    const Op& op = graph.op(id);
    if (std::ranges::count(op.results, literal.value) > 0) break;
    const bool is_off = switch_of(op) && implications.under(literal, *switch_of(op)) == Outcome(false);
    if (is_off)
      std::ranges::for_each(
          std::span(op.operands).first(op.as<Store>() ? 1 : 1 + op.results.size() - (op.as<If>() ? 0 : 1)), need);
    if (is_off || std::ranges::none_of(op.results, [&](ValueId result) { return needed.contains(result); })) {
      // These skip themselves.
      total += has_body(op.kind) ? 1 : scalar_cycles(graph, op);
    } else if (is_loop(op) || (op.as<If>() && op.body.ops.size() > kMostCopiedOps)) {
      return 0;
    } else {
      graph.for_each_use(op, need);
    }
  }
  return total;
}

}  // namespace

std::vector<Literal> find_shortcuts(const LoopAnalysis& analysis, const Implications& implications, const Region& body,
                                    const Op* loop) {
  const Graph& graph = analysis.graph();
  if (body.ops.size() > kMostOps) return {};
  const Guard to_go_on = loop && loop->as<While>() ? implications.given(body.yields[0], true) : Guard();
  std::set<Literal> candidates;
  for (const OpId id : body.ops) {
    const Op& op = graph.op(id);
    const bool is_choice = !loop && (op.as<If>() || graph.defined_by(Function::kSelect, op.result()));
    const std::optional<ValueId> flag = is_choice ? op.operands[0] : op.as<If>() ? std::nullopt : switch_of(op);
    for (const Literal& literal : flag ? without(implications.given(*flag, true), to_go_on) : Guard()) {
      const bool is_own = analysis.owner(literal.value) == loop && graph.definition(literal.value);
      if (is_own && candidates.size() < kMostCandidates) candidates.insert({!literal, is_choice ? literal : !literal});
    }
  }
  std::multimap<double, Literal, std::greater<>> by_saving;
  for (const Literal& literal : candidates) by_saving.emplace(saving(analysis, implications, body, literal), literal);
  std::vector<Literal> best;
  for (const auto& [saved, literal] : by_saving) {
    const bool is_new = std::ranges::none_of(
        best, [&](const Literal& other) { return graph.definition(other.value) == graph.definition(literal.value); });
    if (saved > kLeastSaving && is_new && best.size() < kMostShortcuts) best.push_back(literal);
  }
  std::ranges::sort(
      best, {}, [&](const Literal& literal) { return std::ranges::find(body.ops, graph.defining_op(literal.value)); });
  return best;
}

}  // namespace offload::cpu
