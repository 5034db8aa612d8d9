#include "core/targets/cpu/split_concatenations.h"

#include <unordered_set>
#include <utility>

#include "core/ir/rewriter.h"
#include "core/targets/cpu/arrays/views.h"

namespace offload::cpu {
namespace {

using namespace ir;

constexpr size_t kMostParts = 48;

using OpSet = std::unordered_set<const Op*>;

bool is_long_concatenation(const Op& op) { return op.as<Concatenate>() && op.operands.size() > kMostParts; }

// None unless they are many.
OpSet returned_slices(const Graph& graph) {
  OpSet slices;
  for (const ValueId result : graph.main.yields) {
    if (const Op* slice = graph.defined_by<Slice>(unshaped(graph, result))) slices.insert(slice);
  }
  return slices.size() > kMostParts ? slices : OpSet{};
}

class Splitter : public Rewriter {
 public:
  Splitter(const Graph& graph, OpSet slices) : Rewriter(graph), slices_(std::move(slices)) {}

 private:
  void rewrite(const Op& op) override {
    if (slices_.contains(&op)) return load(op);
    is_long_concatenation(op) ? update(op) : copy(op);
  }

  void load(const Op& op) {
    Builder& b = builder();
    const auto [shape, strides, offset] = walk_of(source(), op).value();
    bind(op.result(), b.add(Load{shape, strides}, {b.flatten(lookup(op.operands[0])), b.integer(offset)}));
  }

  void update(const Op& op) {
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

  OpSet slices_;
};

}  // namespace

Graph split_concatenations(Graph graph) {
  OpSet slices = returned_slices(graph);
  if (slices.empty() && !graph.any_op(is_long_concatenation)) return graph;
  return Splitter(graph, std::move(slices)).run();
}

}  // namespace offload::cpu
