#include "core/transforms/remove_dead_code.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "core/ir/rewriter.h"

namespace offload::transforms {
namespace {

using namespace ir;

// For each value, the values that it needs. A loop's result and its parameter need each other.
void record_needs(const Graph& graph, const Region& region, std::vector<Values>& needs) {
  for (const OpId id : region.ops) {
    const Op& op = graph.op(id);
    record_needs(graph, op.body, needs);
    for (const auto& [first, parameter, next, result] : states_of(op)) {
      const Values control = op.as<For>() ? Values{op.operands[0], op.operands[1]} : Values{op.results[0]};
      needs[index(result)] = concat({first, next}, control);
      needs[index(parameter)] = {result};
    }
    for (size_t i = 0; !is_loop(op) && i < op.results.size(); ++i) {
      needs[index(op.results[i])] = op.as<Map>() ? Values{op.body.yields[i]} : concat(op.operands, op.body.yields);
    }
  }
}

std::vector<bool> find_live(const Graph& graph) {
  std::vector<Values> needs(graph.value_count());
  record_needs(graph, graph.main, needs);
  std::vector<bool> live(graph.value_count());
  for (Values pending = graph.main.yields; !pending.empty();) {
    const size_t value = index(pending.back());
    pending.pop_back();
    if (!live[value]) pending.insert(pending.end(), needs[value].begin(), needs[value].end());
    live[value] = true;
  }
  return live;
}

bool is_unchanging(const Op& loop, const State& state) {
  const bool is_flag = loop.as<While>() && state.result == loop.results[0];
  return !is_flag && (state.next == state.parameter || state.next == state.first);
}

bool has_waste(const Graph& graph, const Region& region, const std::vector<bool>& live) {
  return std::ranges::any_of(region.ops, [&](OpId id) {
    const Op& op = graph.op(id);
    const auto needed = std::ranges::count_if(op.results, [&](ValueId result) { return live[index(result)]; });
    return needed < (op.is(Trait::kYieldsResults) ? std::ssize(op.results) : 1) ||
           std::ranges::any_of(states_of(op), std::bind_front(is_unchanging, std::cref(op))) ||
           has_waste(graph, op.body, live);
  });
}

class DeadCodeRemover : public Rewriter {
 public:
  DeadCodeRemover(const Graph& graph, std::vector<bool> live) : Rewriter(graph), live_(std::move(live)) {}

 private:
  void rewrite(const Op& op) override {
    if (std::ranges::none_of(op.results, [&](ValueId id) { return live_[index(id)]; })) return;
    if (is_loop(op)) return trim_loop(op);
    op.as<Map>() ? trim_map(op) : copy(op);
  }

  void trim_map(const Op& map) {
    open_body(map);
    rewrite_ops(map.body);
    Values yields;
    Values results;
    for (size_t i = 0; i < map.results.size(); ++i) {
      if (live_[index(map.results[i])]) yields.push_back(map.body.yields[i]), results.push_back(map.results[i]);
    }
    bind(results, builder().close(map.kind, {}, lookup(yields)));
  }

  void trim_loop(const Op& loop) {
    const auto* counted = loop.as<For>();
    Values operands;
    if (counted) {
      operands = lookup({loop.operands[0], loop.operands[1]});
      bind(loop.body.parameters[0], builder().open_for(operands[0], operands[1]));
    } else {
      builder().open();
    }
    For trimmed;
    Values yields;
    Values results;
    for (size_t i = 0; const State& state : states_of(loop)) {
      const int64_t fold = counted ? counted->folds[i++] : For::kNoFold;
      if (!live_[index(state.result)]) continue;
      if (is_unchanging(loop, state)) {
        bind({state.parameter, state.result}, Values(2, lookup(state.first)));
        continue;
      }
      operands.push_back(lookup(state.first));
      bind(state.parameter, builder().parameter(source().type(state.first)));
      trimmed.folds.push_back(fold);
      yields.push_back(state.next);
      results.push_back(state.result);
    }
    if (results.empty()) return builder().abandon();
    rewrite_ops(loop.body);
    bind(results, builder().close(counted ? trimmed : loop.kind, operands, lookup(yields)));
  }

  std::vector<bool> live_;
};

}  // namespace

Graph remove_dead_code(Graph graph) {
  // Copying simplifies, which can leave more dead ops behind.
  for (std::vector<bool> live = find_live(graph); has_waste(graph, graph.main, live); live = find_live(graph)) {
    Graph next = DeadCodeRemover(graph, std::move(live)).run();
    graph = std::move(next);
  }
  return graph;
}

}  // namespace offload::transforms
