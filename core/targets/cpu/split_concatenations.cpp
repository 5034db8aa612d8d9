#include "core/targets/cpu/split_concatenations.h"

#include "core/ir/rewriter.h"

namespace offload::cpu {
namespace {

using namespace ir;

constexpr size_t kMostParts = 48;

class Splitter : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  void rewrite(const Op& op) override {
    if (!is_long_concatenation(op)) return copy(op);
    Builder& b = builder();
    const Type& type = source().type(op.result());
    const int64_t dim = op.as<Concatenate>()->dim;
    ValueId whole = b.add(Undefined{type});
    Values corner(type.shape.size(), b.integer(0));
    for (int64_t start = 0; const ValueId part : op.operands) {
      corner[static_cast<size_t>(dim)] = b.integer(start);
      whole = b.add(DynamicUpdate{}, concat({whole, lookup(part)}, corner));
      start += source().type(part).size(dim);
    }
    bind(op.result(), whole);
  }
};

}  // namespace

bool is_long_concatenation(const Op& op) { return op.as<Concatenate>() && op.operands.size() > kMostParts; }

Graph split_concatenations(const Graph& graph) { return Splitter(graph).run(); }

}  // namespace offload::cpu
