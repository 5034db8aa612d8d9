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
constexpr size_t kMostOpsForExits = 600;  // in all the copies

// The flag without which an op changes nothing.
std::optional<ValueId> switch_of(const Op& op) {
  return op.as<Store>()                  ? std::optional(op.operands[3])
         : op.as<While>() || op.as<If>() ? std::optional(op.operands[0])
                                         : std::nullopt;
}

// Nothing if an inner loop or a long arm would be in both copies.
std::optional<double> saving(const LoopAnalysis& analysis, const Implications& implications, const Region& body,
                             Literal literal) {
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
      return std::nullopt;
    } else {
      graph.for_each_use(op, need);
    }
  }
  return total;
}

}  // namespace

std::vector<Shortcut> find_shortcuts(const LoopAnalysis& analysis, const Implications& implications, const Region& body,
                                     const Op* loop) {
  const Graph& graph = analysis.graph();
  if (body.ops.size() > kMostOps) return {};
  const Guard to_go_on = loop && loop->as<While>() ? implications.given(body.yields[0], true) : Guard();
  const auto is_own = [&](const Literal& literal) {
    return analysis.owner(literal.value) == loop && graph.definition(literal.value);
  };
  std::set<Literal> candidates;
  for (const OpId id : body.ops) {
    const Op& op = graph.op(id);
    const bool is_choice = !loop && (op.as<If>() || graph.defined_by(Function::kSelect, op.result()));
    const std::optional<ValueId> flag = is_choice ? op.operands[0] : op.as<If>() ? std::nullopt : switch_of(op);
    for (const Literal& literal : flag ? without(implications.given(*flag, true), to_go_on) : Guard()) {
      if (is_own(literal) && candidates.size() < kMostCandidates)
        candidates.insert({!literal, is_choice ? literal : !literal});
    }
  }
  std::multimap<double, Literal, std::greater<>> by_saving;
  for (const Literal& literal : candidates) {
    by_saving.emplace(saving(analysis, implications, body, literal).value_or(0), literal);
  }
  std::map<ptrdiff_t, Shortcut> chosen;  // by the place of the op in the body
  const auto choose = [&](Shortcut shortcut) {
    chosen.emplace(std::ranges::find(body.ops, graph.defining_op(shortcut.outcome.value)) - body.ops.begin(), shortcut);
  };
  for (const auto& [saved, literal] : by_saving) {
    if (saved > kLeastSaving && chosen.size() < kMostShortcuts) choose({literal});
  }
  if (to_go_on.size() * body.ops.size() <= kMostOpsForExits) {
    for (const Literal& literal : to_go_on) {
      const bool is_check = is_own(literal) && literal.value != analysis.counters(*loop).limit_test;
      if (is_check && saving(analysis, implications, body, !literal)) choose({!literal, /*is_exit=*/true});
    }
  }
  const auto in_order = std::views::values(chosen);
  return {in_order.begin(), in_order.end()};
}

}  // namespace offload::cpu
