#include "core/targets/cpu/isolate_gathers.h"

#include "core/ir/rewriter.h"

namespace offload::cpu {
namespace {

using namespace ir;

// With fewer results, a call costs more than it can save.
constexpr int64_t kMinElements = 1024;

class GatherIsolator : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  void rewrite(const Op& op) override {
    if (!op.as<Gather>() || !repeats_work(op)) return copy(op);
    Builder& b = builder();
    b.open();
    const ValueId gathered = b.add(op.kind, b.parameters(source().types(op.operands)));
    bind(op.results, b.close(Call{}, lookup(op.operands), {gathered}));
  }

  bool repeats_work(const Op& gather) const {
    const ValueId array = unshaped(source(), gather.operands[0]);
    const int64_t reads = source().type(gather.result()).count();
    return source().defined_by<Elementwise>(array) && reads >= kMinElements && reads > source().type(array).count();
  }
};

}  // namespace

Graph isolate_gathers(const Graph& graph) { return GatherIsolator(graph).run(); }

}  // namespace offload::cpu
