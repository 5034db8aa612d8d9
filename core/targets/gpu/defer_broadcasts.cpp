#include "core/targets/gpu/defer_broadcasts.h"

#include <algorithm>
#include <set>

#include "core/ir/rewriter.h"

namespace offload::gpu {
namespace {

using namespace ir;

class BroadcastDeferrer : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  void rewrite(const Op& op) override {
    if (!op.as<Elementwise>() && !op.as<Convert>()) return copy(op);
    Values operands = lookup(op.operands);
    std::set<int64_t> varying;
    for (const ValueId operand : operands) {
      const Op* broadcast = b_.graph().defined_by<Broadcast>(operand);
      if (!broadcast) return copy(op);
      varying.insert(broadcast->as<Broadcast>()->dims.begin(), broadcast->as<Broadcast>()->dims.end());
    }
    const Type& result = source().type(op.result());
    const Dims dims(varying.begin(), varying.end());
    Dims shape;
    for (const int64_t d : dims) shape.push_back(result.size(d));
    if (product(shape) >= result.count()) return copy(op);

    for (ValueId& operand : operands) {
      const Op& broadcast = *b_.graph().definition(operand);
      Dims within = broadcast.as<Broadcast>()->dims;
      for (int64_t& d : within) d = std::ranges::find(dims, d) - dims.begin();
      operand = b_.add(Broadcast{shape, within}, broadcast.operands);
    }
    bind(op.result(), b_.add(Broadcast{result.shape, dims}, {b_.add(op.kind, operands)}));
  }

  Builder& b_ = builder();
};

}  // namespace

Graph defer_broadcasts(const Graph& graph) { return BroadcastDeferrer(graph).run(); }

}  // namespace offload::gpu
