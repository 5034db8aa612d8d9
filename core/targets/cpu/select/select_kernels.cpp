#include "core/targets/cpu/select/select_kernels.h"

#include <unordered_map>
#include <utility>

#include "core/kernels/list.h"

namespace offload::cpu {
namespace {

using namespace ir;

// Which kernel computes which ops.
class Selection {
 public:
  struct Choice {
    Place place;
    kernels::Replacement replacement;
  };

  explicit Selection(const Graph& graph) : graph_(graph), uses_(graph) { visit(graph.main); }

  bool is_empty() const { return choices_.empty(); }
  bool has(const Op& op) const { return taken_.contains(&op); }
  // Null unless the op is the last of a fusion.
  const Choice* ending_at(const Op& op) const { return choices_.contains(&op) ? &choices_.at(&op) : nullptr; }

 private:
  void visit(const Region& region) {
    for (const OpId id : region.ops) {
      const Op& op = graph_.op(id);
      visit(op.body);
      if (!has(op)) choose(op);
    }
  }

  void choose(const Op& head) {
    kernels::Fusion fusion(graph_, uses_, taken_, head);
    for (const kernels::Descriptor* kernel : kernels::kKernels) {
      kernels::Replacement replacement = kernel->select ? kernel->select(fusion) : nullptr;
      if (!replacement) continue;
      taken_.insert(fusion.ops().begin(), fusion.ops().end());
      choices_.emplace(fusion.ops().back(), Choice{head.place, std::move(replacement)});
      return;
    }
  }

  const Graph& graph_;
  analysis::Uses uses_;
  kernels::OpSet taken_;
  std::unordered_map<const Op*, Choice> choices_;  // by their last op
};

// A call takes the place of the last op of its fusion, where all its operands are defined.
class KernelCaller : public Rewriter {
 public:
  KernelCaller(const Graph& graph, const Selection& selection) : Rewriter(graph), selection_(selection) {}

 private:
  void rewrite(const Op& op) override {
    if (const Selection::Choice* choice = selection_.ending_at(op)) return call(op, *choice);
    if (selection_.has(op)) return;
    const While* outer = std::exchange(loop_, op.as<While>());
    copy(op);
    loop_ = outer;
  }

  void call(const Op& last, const Selection::Choice& choice) {
    const Builder::From from(builder(), choice.place);
    const ValueId result = choice.replacement({builder(), *this, loop_});
    // A later mask refers to what it tests without the reshape that the fusion may end in.
    for (const ValueId old : {last.result(), unshaped(source(), last.result())}) {
      bind(old, builder().reshape(result, source().type(old).shape));
    }
  }

  const Selection& selection_;
  const While* loop_ = nullptr;  // the innermost around the current op
};

}  // namespace

Graph select_kernels(Graph graph) {
  const Selection selection(graph);
  return selection.is_empty() ? std::move(graph) : KernelCaller(graph, selection).run();
}

}  // namespace offload::cpu
