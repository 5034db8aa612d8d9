#include "core/transforms/loops/merge_loops.h"

#include <algorithm>
#include <map>
#include <optional>
#include <unordered_set>
#include <utility>

#include "core/ir/closure.h"
#include "core/ir/rewriter.h"

namespace offload::transforms {
namespace {

using namespace ir;

// For each state, the first one that is equal to it: its *leader*.
using Leaders = std::vector<size_t>;

struct Pair {
  const Op* first;
  const Op* second;
  std::vector<const Op*> dependents;  // the ops between the two that need the first
  Closure iteration;                  // of both, side by side
  Leaders leaders;
};

// Parts the states whose values differ.
Leaders refine(const Leaders& leaders, const Values& values) {
  std::map<std::pair<size_t, ValueId>, size_t> seen;
  Leaders finer;
  for (size_t i = 0; i < values.size(); ++i) {
    finer.push_back(seen.try_emplace({leaders[i], values[i]}, i).first->second);
  }
  return finer;
}

Values gather(const Values& values, const Leaders& leaders) {
  Values leading;
  for (size_t i = 0; i < values.size(); ++i) {
    if (leaders[i] == i) leading.push_back(values[i]);
  }
  return leading;
}

Values spread(const Values& leading, const Leaders& leaders) {
  Unpacker in(leading);
  Values values;
  for (size_t i = 0; i < leaders.size(); ++i) values.push_back(leaders[i] == i ? in.one() : values[leaders[i]]);
  return values;
}

// States that start equal are taken to stay so, until an iteration shows otherwise. The builder's sharing is the proof,
// once the inner loops are merged too.
Leaders find_leaders(const Graph& graph, const Values& start, const Closure& iteration) {
  for (Leaders leaders = refine(Leaders(start.size()), start);;) {
    Builder trial;
    const Values state = spread(trial.inputs(graph.types(gather(start, leaders))), leaders);
    const Values fixed = trial.inputs(graph.types(iteration.captured));
    Values next = inline_graph(trial, iteration.graph, concat(state, fixed));
    Leaders finer = refine(leaders, merge_loops(std::move(trial).finish(std::move(next))).main.yields);
    if (finer == leaders) return leaders;
    leaders = std::move(finer);
  }
}

std::optional<Pair> match(const Graph& graph, const Op& first, const Op& second) {
  if (!second.as<While>() || first.place != second.place || first.operands[0] != second.operands[0]) return {};
  const auto is_shared_float = [&](ValueId x) {
    return is_float(graph.type(x).element) && std::ranges::count(first.operands, x) > 0;
  };
  if (std::ranges::none_of(second.operands, is_shared_float)) return {};
  Region both{concat(first.body.parameters, second.body.parameters), first.body.ops,
              concat(first.body.yields, second.body.yields)};
  both.ops.insert(both.ops.end(), second.body.ops.begin(), second.body.ops.end());
  Closure iteration = close_over(graph, both);
  const Values start = concat(first.operands, second.operands);
  Leaders leaders = find_leaders(graph, start, iteration);

  const size_t own = first.operands.size();
  bool shares_floats = false;
  for (size_t i = own; i < start.size(); ++i) {
    shares_floats |= leaders[i] < own && is_float(graph.type(start[i]).element);
  }
  if (leaders[own] != 0 || !shares_floats) return {};
  return Pair{&first, &second, {}, std::move(iteration), std::move(leaders)};
}

std::optional<Pair> find_copy(const Graph& graph, const Op& first, std::span<const OpId> later) {
  std::unordered_set<ValueId> derived(first.results.begin(), first.results.end());
  std::vector<const Op*> dependents;
  for (const OpId id : later) {
    const Op& op = graph.op(id);
    bool depends = false;
    graph.for_each_use(op, [&](ValueId used) { depends = depends || derived.contains(used); });
    if (depends) {
      derived.insert(op.results.begin(), op.results.end());
      dependents.push_back(&op);
    } else if (std::optional<Pair> pair = match(graph, first, op)) {
      pair->dependents = std::move(dependents);
      return pair;
    }
  }
  return {};
}

std::optional<Pair> find_pair(const Graph& graph, const Region& region) {
  for (size_t i = 0; i < region.ops.size(); ++i) {
    const Op& op = graph.op(region.ops[i]);
    if (!op.as<While>()) continue;
    if (auto pair = find_copy(graph, op, std::span(region.ops).subspan(i + 1))) return pair;
    if (auto pair = find_pair(graph, op.body)) return pair;
  }
  return {};
}

// The merged loop takes the second's place, and what needs the first waits until then.
class LoopMerger : public Rewriter {
 public:
  LoopMerger(const Graph& graph, const Pair& pair)
      : Rewriter(graph), pair_(pair), waiting_(pair.dependents.begin(), pair.dependents.end()) {}

 private:
  void rewrite(const Op& op) override {
    if (&op == pair_.first || waiting_.contains(&op)) return;
    if (&op != pair_.second) return copy(op);

    const Leaders& leaders = pair_.leaders;
    const auto iteration = [&](const Values& state) {
      const Values arguments = concat(spread(state, leaders), lookup(pair_.iteration.captured));
      return gather(inline_graph(builder(), pair_.iteration.graph, arguments), leaders);
    };
    const Values start = lookup(concat(pair_.first->operands, op.operands));
    While kind = *op.as<While>();
    kind.is_independent &= pair_.first->as<While>()->is_independent;
    const Values end = builder().loop(gather(start, leaders), iteration, kind);
    bind(concat(pair_.first->results, op.results), spread(end, leaders));
    for (const Op* dependent : pair_.dependents) copy(*dependent);
  }

  const Pair& pair_;
  std::unordered_set<const Op*> waiting_;
};

}  // namespace

Graph merge_loops(Graph graph) {
  // A later pair start from equal values only once the pair before them are one loop.
  while (const std::optional<Pair> pair = find_pair(graph, graph.main)) {
    Graph next = LoopMerger(graph, *pair).run();
    graph = std::move(next);
  }
  return graph;
}

}  // namespace offload::transforms
