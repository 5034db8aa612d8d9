#include "core/transforms/remove_dead_code.h"

#include <algorithm>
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
    for (size_t i = 0; i < op.results.size(); ++i) {
      Values& needed = needs[index(op.results[i])];
      if (op.as<While>()) {
        needed = {op.operands[i], op.body.yields[i], op.results[0]};
        needs[index(op.body.parameters[i])] = {op.results[i]};
      } else if (op.as<Map>()) {
        needed = {op.body.yields[i]};
      } else {
        needed = op.operands;
        needed.insert(needed.end(), op.body.yields.begin(), op.body.yields.end());
      }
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

bool is_unchanging(const Op& op, size_t i) {
  return op.as<While>() && i > 0 && (op.body.yields[i] == op.body.parameters[i] || op.body.yields[i] == op.operands[i]);
}

bool has_waste(const Graph& graph, const Region& region, const std::vector<bool>& live) {
  return std::ranges::any_of(region.ops, [&](OpId id) {
    const Op& op = graph.op(id);
    size_t needed = 0;
    for (size_t i = 0; i < op.results.size(); ++i)
      needed += live[index(op.results[i])] && !is_unchanging(op, i) ? 1U : 0U;
    return needed < (op.is(Trait::kYieldsResults) ? op.results.size() : 1) || has_waste(graph, op.body, live);
  });
}

class DeadCodeRemover : public Rewriter {
 public:
  DeadCodeRemover(const Graph& graph, std::vector<bool> live) : Rewriter(graph), live_(std::move(live)) {}

 private:
  void rewrite(const Op& op) override {
    if (std::ranges::none_of(op.results, [&](ValueId id) { return live_[index(id)]; })) return;
    if (!op.is(Trait::kYieldsResults)) return copy(op);

    const bool is_loop = op.as<While>() != nullptr;
    if (is_loop) {
      builder().open();
    } else {
      bind(op.body.parameters, builder().open_map(op.as<Map>()->shape));
    }
    Values operands;
    Values yields;
    Values results;
    for (size_t i = 0; i < op.results.size(); ++i) {
      if (!live_[index(op.results[i])]) continue;
      if (is_unchanging(op, i)) {
        bind({op.body.parameters[i], op.results[i]}, Values(2, lookup(op.operands[i])));
        continue;
      }
      if (is_loop) {
        operands.push_back(op.operands[i]);
        bind(op.body.parameters[i], builder().parameter(source().type(op.operands[i])));
      }
      yields.push_back(op.body.yields[i]);
      results.push_back(op.results[i]);
    }
    rewrite_ops(op.body);
    bind(results, builder().close(op.kind, lookup(operands), lookup(yields)));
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
