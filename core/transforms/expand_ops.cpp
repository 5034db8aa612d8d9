#include "core/transforms/expand_ops.h"

#include "core/ir/rewriter.h"
#include "core/ir/rules.h"

namespace offload::transforms {
namespace {

using namespace ir;

class Expander : public Rewriter {
 public:
  Expander(const Graph& graph, std::function<bool(const Op&)> expands)
      : Rewriter(graph), expands_(std::move(expands)) {}

 private:
  void rewrite(const Op& op) override {
    if (!expands_(op)) return copy(op);
    bind(op.result(), expand(op.kind, builder(), lookup(op.operands)));
  }

  std::function<bool(const Op&)> expands_;
};

}  // namespace

Graph expand_ops_except(Graph graph, const std::function<bool(const Op&)>& has) {
  const auto expands = [&](const Op& op) { return can_expand(op.kind) && !has(op); };
  return graph.any_op(expands) ? Expander(graph, expands).run() : std::move(graph);
}

Graph expand_ops(Graph graph) {
  return expand_ops_except(std::move(graph), [](const Op& /*op*/) { return false; });
}

}  // namespace offload::transforms
