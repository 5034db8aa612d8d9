#include "core/transforms/expand_ops.h"

#include "core/ir/rewriter.h"
#include "core/ir/rules.h"

namespace offload::transforms {
namespace {

using namespace ir;

class Expander : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  void rewrite(const Op& op) override {
    if (!can_expand(op.kind)) return copy(op);
    bind(op.result(), expand(op.kind, builder(), lookup(op.operands)));
  }
};

}  // namespace

Graph expand_ops(Graph graph) {
  return graph.any_op([](const Op& op) { return can_expand(op.kind); }) ? Expander(graph).run() : std::move(graph);
}

}  // namespace offload::transforms
