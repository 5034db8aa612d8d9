#include "core/transforms/form_branches.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "core/analysis/counters.h"
#include "core/analysis/demand.h"
#include "core/ir/closure.h"
#include "core/ir/rewriter.h"

namespace offload::transforms {
namespace {

using namespace analysis;
using namespace ir;
using enum Function;

using ValueSet = std::unordered_set<ValueId>;

// An If stores its results, where XLA might have fused them into their users.
constexpr double kCostPerResult = 2;

bool takes_part(const Op& op) { return op.is(Trait::kReadsPart | Trait::kUpdatesPart); }

// Checks nearly always pass, so a branch on them would only cost its copies. They keep the caller's arrays as they were
// at a throw, and go into the integer that tells the caller what was thrown.
Demand::Filter ignoring_checks(const Graph& graph) {
  ValueSet callers(graph.main.parameters.begin(), graph.main.parameters.end());
  std::erase_if(callers, [&](ValueId parameter) { return graph.type(parameter).rank() == 0; });
  for (const OpId id : graph.main.ops) {
    const Op& op = graph.op(id);
    const bool is_select = graph.defined_by(kSelect, op.result()) != nullptr;
    for (size_t i = 0; i < op.operands.size(); ++i) {
      const bool passes_on = op.as<While>() || (is_select ? i > 0 : i == 0 && (takes_part(op) || op.as<Reshape>()));
      if (passes_on && callers.contains(op.operands[i])) callers.insert(op.results[op.as<While>() ? i : 0]);
    }
  }
  ValueSet reported;
  for (Values pending = graph.main.yields; !pending.empty();) {
    const ValueId value = pending.back();
    pending.pop_back();
    if (graph.type(value).rank() > 0 || is_float(graph.type(value).element) || !reported.insert(value).second) continue;
    if (const Op* op = graph.definition(value)) pending.insert(pending.end(), op->operands.begin(), op->operands.end());
  }
  return [callers = std::move(callers), reported = std::move(reported)](const Op& choice, Guard implied) {
    if (callers.contains(choice.result())) {
      std::erase_if(implied, [&](const Literal& literal) { return reported.contains(literal.value); });
    }
    return implied;
  };
}

struct Policy {
  double least_cost = 0;
  Demand::Cost cost_of = analysis::cost_of;
  // Whether the arms are of scalar ops alone, and the graph is for generated code.
  bool is_scalar = false;
};

// Ops that run together: under a guard, or always if that is empty.
struct Block {
  Guard guard;
  std::vector<OpId> ops;
  Values results = {};  // of an arm: what the others use
};

// Cuts one region into blocks, in an order in which they can run.
class Planner {
 public:
  Planner(const Graph& graph, const Implications& implications, const Region& region, const Demand::Filter& filter,
          const Policy& policy)
      : graph_(graph),
        implications_(implications),
        region_(region),
        demand_(graph, implications, region, filter, policy.cost_of),
        policy_(policy) {
    for (const OpId id : region.ops) assign(graph.op(id));
  }

  // Empty if no arm is worth a branch.
  std::vector<Block> plan() const {
    if (guards_.empty()) return {};
    std::vector<Block> blocks = schedule();
    find_results(blocks);
    for (Block& block : blocks) {
      if (!is_worth_a_branch(block)) block.guard.clear();
    }
    if (std::ranges::all_of(blocks, [](const Block& block) { return block.guard.empty(); })) blocks.clear();
    return blocks;
  }

  // For a select that has joined the arm of one of its operands: the other, which it is when that arm is skipped.
  const std::unordered_map<ValueId, ValueId>& fallbacks() const { return fallbacks_; }

 private:
  Guard guard_of(ValueId value) const {
    const auto found = guards_.find(graph_.definition(value));
    return found == guards_.end() ? Guard() : found->second;
  }

  void assign(const Op& op) {
    if (is_loop(op) || op.as<Map>() || graph_.splat(op.result())) return;
    if (policy_.is_scalar && (has_body(op.kind) || op.is(Trait::kForeign) || graph_.type(op.result()).rank() > 0))
      return;
    const Guard guard = demand_.of(op);
    if (graph_.defined_by(kSelect, op.result()) && join_arm(op, guard)) return;
    if (demand_.cost_under(guard) < policy_.least_cost) return;
    if (!policy_.is_scalar && takes_part(op) && guard_of(op.operands[0]) != guard) return;
    guards_[&op] = guard;
  }

  bool join_arm(const Op& select, const Guard& own) {
    const Values& in = select.operands;
    for (const size_t side : in[1] > in[2] ? std::array<size_t, 2>{1, 2} : std::array<size_t, 2>{2, 1}) {
      const Guard arm = guard_of(in[side]);
      if (arm.empty() || arm == own || !without(without(arm, own), implications_.given(in[0], side == 1)).empty())
        continue;
      guards_[&select] = arm;
      fallbacks_[select.result()] = in[3 - side];
      return true;
    }
    return false;
  }

  // Ops that always run go first, so that as much of an arm as can be is ready at once.
  std::vector<Block> schedule() const {
    std::unordered_map<const Op*, size_t> positions;
    std::vector<std::vector<size_t>> users(region_.ops.size());
    std::vector<size_t> waiting(region_.ops.size());
    const auto op_at = [&](size_t i) -> const Op& { return graph_.op(region_.ops[i]); };
    for (size_t i = 0; i < region_.ops.size(); ++i) positions[&op_at(i)] = i;
    std::map<Guard, std::set<size_t>> ready;
    for (size_t i = 0; i < region_.ops.size(); ++i) {
      const auto wait_for = [&](ValueId used) {
        const auto found = positions.find(graph_.definition(used));
        if (found != positions.end()) users[found->second].push_back(i), ++waiting[i];
      };
      const Guard guard = guard_of(op_at(i).result());
      graph_.for_each_use(op_at(i), wait_for);
      for (const Literal& literal : guard) wait_for(literal.value);
      if (waiting[i] == 0) ready[guard].insert(i);
    }
    std::vector<Block> blocks;
    while (!ready.empty()) {
      const auto next = std::ranges::min_element(
          ready, {}, [](const auto& entry) { return std::pair(!entry.first.empty(), *entry.second.begin()); });
      Block& block = blocks.emplace_back(Block{next->first, {}});
      while (!next->second.empty()) {
        const size_t i = next->second.extract(next->second.begin()).value();
        block.ops.push_back(region_.ops[i]);
        for (const size_t user : users[i]) {
          if (--waiting[user] == 0) ready[guard_of(op_at(user).result())].insert(user);
        }
      }
      ready.erase(next);
    }
    if (std::ranges::any_of(waiting, [](size_t count) { return count > 0; })) throw Error("an arm waits for itself");
    return blocks;
  }

  void find_results(std::vector<Block>& blocks) const {
    std::unordered_map<ValueId, Block*> unused;
    const auto use = [&](ValueId value, const Block* from) {
      const auto found = unused.find(value);
      if (found == unused.end() || found->second == from) return;
      found->second->results.push_back(value);
      unused.erase(found);
    };
    for (Block& block : blocks) {
      for (const Literal& literal : block.guard) use(literal.value, &block);
      for (const OpId id : block.ops) {
        graph_.for_each_use(graph_.op(id), [&](ValueId used) { use(used, &block); });
        for (const ValueId result : graph_.op(id).results) unused[result] = &block;
      }
    }
    for (const ValueId yield : region_.yields) use(yield, nullptr);
  }

  bool is_worth_a_branch(const Block& block) const {
    double cost = 0;
    double stored = 0;
    for (const OpId id : block.ops) cost += policy_.cost_of(graph_, graph_.op(id));
    for (const ValueId result : block.results) stored += static_cast<double>(graph_.type(result).count());
    return cost >= policy_.least_cost && (policy_.is_scalar || cost > kCostPerResult * stored);
  }

  const Graph& graph_;
  const Implications& implications_;
  const Region& region_;
  const Demand demand_;
  const Policy& policy_;
  std::unordered_map<const Op*, Guard> guards_;  // of the ops that may be skipped
  std::unordered_map<ValueId, ValueId> fallbacks_;
};

class BranchFormer : public Copier {
 public:
  BranchFormer(const Graph& graph, Builder& b, const Policy& policy)
      : Copier(graph, b), b_(b), implications_(graph), policy_(policy) {}

  Values form(const Region& region, const Demand::Filter& filter, const Values& arguments) {
    const Planner planner(source(), implications_, region, filter, policy_);
    const std::vector<Block> blocks = planner.plan();
    if (blocks.empty()) return apply(region, arguments);
    bind(region.parameters, arguments);
    for (const Block& block : blocks) {
      block.guard.empty() ? rewrite_ops({{}, block.ops, {}}) : emit_arm(block, planner.fallbacks());
    }
    return lookup(region.yields);
  }

 private:
  void rewrite(const Op& op) override {
    if (!has_body(op.kind) || op.as<Call>()) return copy(op);
    open_body(op);
    // What a loop goes on under holds in all its iterations but the last.
    const Guard goes_on = op.as<While>() ? implications_.given(op.body.yields[0], true) : Guard();
    const auto filter = [&](const Op& /*choice*/, Guard implied) {
      std::erase_if(implied, [&](const Literal& literal) { return !is_in_scope(literal.value); });
      return without(implied, goes_on);
    };
    Values yields = form(op.body, filter, lookup(op.body.parameters));
    bind(op.results, b_.close(op.kind, lookup(op.operands), std::move(yields)));
  }

  // An arm further out may have kept a part of a condition to itself.
  bool is_in_scope(ValueId value) const { return !in_arms_.contains(source().definition(value)) || is_bound(value); }

  void emit_arm(const Block& arm, const std::unordered_map<ValueId, ValueId>& fallbacks) {
    std::unordered_set<const Op*> own;
    for (const OpId id : arm.ops) own.insert(&source().op(id));
    const auto is_inside = [&](ValueId value) { return own.contains(source().definition(value)); };
    Values operands = {emit(b_, arm.guard, [&](ValueId literal) { return lookup(literal); })};
    for (ValueId result : arm.results) {
      while (is_inside(result) && fallbacks.contains(result)) result = fallbacks.at(result);
      operands.push_back(is_inside(result) ? b_.add(Undefined{source().type(result)}) : lookup(result));
    }
    const auto [body, captured] = close_over(source(), {{}, arm.ops, arm.results});
    b_.open();
    Entry entry{arm.guard, std::move(operands)};
    Values yields = inline_graph(b_, body, pass_in(captured, entry));
    bind(arm.results, b_.close(If{}, std::move(entry.operands), std::move(yields)));
    in_arms_.merge(own);
  }

  // The way into the arm that is being built.
  struct Entry {
    const Guard& guard;
    Values operands;
    std::unordered_map<ValueId, ValueId> passed = {};
  };

  // Values from outside, within the arm.
  Values pass_in(Values values, Entry& entry) {
    for (ValueId& value : values) {
      if (!entry.passed.contains(value)) entry.passed.emplace(value, pass_in(value, entry));
      value = entry.passed.at(value);
    }
    return values;
  }

  // The arm knows its own condition.
  ValueId pass_in(ValueId value, Entry& entry) {
    const Op* op = source().definition(value);
    if (is_made_again(value)) return b_.add(op->kind, pass_in(op->operands, entry));
    if (const std::optional<bool> known = value_given(entry.guard, value))
      return b_.splat(source().type(value), *known ? 1 : 0);
    entry.operands.push_back(lookup(value));
    return b_.parameter(source().type(value));
  }

  // An arm makes its own broadcasts and indices, and the masks that follow from those.
  bool is_made_again(ValueId value) const {
    const Op* op = source().definition(value);
    if (!op || in_arms_.contains(op)) return false;
    if (op->as<Broadcast>() || op->as<Iota>()) return true;
    const Type& type = source().type(value);
    const bool is_test = op->as<Reshape>() || source().defined_by(kLt, value) || source().defined_by(kAnd, value);
    return is_test && type.element == Element::kI1 && type.rank() > 0 &&
           std::ranges::all_of(op->operands, [&](ValueId operand) { return is_made_again(operand); });
  }

  std::optional<bool> value_given(const Guard& guard, ValueId flag) const {
    if (source().type(flag) != Type{Element::kI1, {}}) return std::nullopt;
    const auto is_given = [&](const auto& fact) {
      return std::ranges::binary_search(guard, Literal{fact.first, fact.second});
    };
    if (std::ranges::all_of(conjuncts(source(), flag), is_given)) return true;
    const auto rules_out = [&](const Literal& needed) { return std::ranges::binary_search(guard, !needed); };
    return std::ranges::any_of(implications_.given(flag, true), rules_out) ? std::optional(false) : std::nullopt;
  }

  Builder& b_;
  const Implications implications_;
  const Policy& policy_;
  std::unordered_set<const Op*> in_arms_;
};

Graph form(Graph graph, const Policy& policy) {
  if (!graph.has(kSelect) && !graph.has<While, Store>()) return graph;
  Builder b;
  Values results = BranchFormer(graph, b, policy)
                       .form(graph.main, ignoring_checks(graph), b.inputs(graph.types(graph.main.parameters)));
  return std::move(b).finish(std::move(results));
}

}  // namespace

Graph form_branches(Graph graph, double least_cost) { return form(std::move(graph), {least_cost}); }

Graph form_scalar_branches(Graph graph, double least_cost, Demand::Cost cost_of) {
  return form(std::move(graph), {least_cost, cost_of, /*is_scalar=*/true});
}

}  // namespace offload::transforms
