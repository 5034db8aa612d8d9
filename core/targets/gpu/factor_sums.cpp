#include "core/targets/gpu/factor_sums.h"

#include <algorithm>

#include "core/ir/rewriter.h"
#include "core/transforms/finish_derivatives.h"

namespace offload::gpu {
namespace {

using namespace ir;
using enum Function;

// How far a sum is followed into its terms.
constexpr int kMaxDepth = 6;

class SumFactorer : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  void rewrite(const Op& op) override {
    const auto* reduce = op.as<Reduce>();
    if (!reduce || reduce->function != kAdd) return copy(op);
    const Sum sum{*reduce, source().type(op.result()).shape};
    const std::optional<ValueId> factored = factor(sum, lookup(op.operands[0]), kMaxDepth);
    factored ? bind(op.result(), *factored) : copy(op);
  }

  struct Sum {
    const Reduce& kind;
    const Dims& shape;
  };

  // Nothing unless every term has such a factor.
  std::optional<ValueId> factor(const Sum& sum, ValueId terms, int depth) {
    const Graph& graph = b_.graph();
    if (depth == 0) return std::nullopt;
    if (const Op* linear = graph.defined_by(kNeg, terms) ? graph.definition(terms) : graph.defined_by(kAdd, terms)) {
      Values parts;
      for (const ValueId operand : linear->operands) {
        const std::optional<ValueId> part = factor(sum, operand, depth - 1);
        if (!part) return std::nullopt;
        parts.push_back(*part);
      }
      return b_.add(linear->kind, parts);
    }
    const Op* product = transforms::match_scale(graph, terms);
    for (size_t i = 0; product && i < 2; ++i) {
      const std::optional<ValueId> shared = shared_factor(sum, product->operands[i]);
      if (!shared) continue;
      const ValueId rest = product->operands[1 - i];
      const std::optional<ValueId> inner = factor(sum, rest, depth - 1);
      return transforms::scale(b_, inner ? *inner : b_.add(sum.kind, {rest}), *shared);
    }
    return std::nullopt;
  }

  // In the shape of the sum, if it does not vary along the dimensions that are summed.
  std::optional<ValueId> shared_factor(const Sum& sum, ValueId x) {
    const Op* broadcast = b_.graph().defined_by<Broadcast>(x);
    if (!broadcast) return std::nullopt;
    Dims dims = broadcast->as<Broadcast>()->dims;
    for (int64_t& d : dims) {
      if (std::ranges::binary_search(sum.kind.dims, d)) return std::nullopt;
      d -= std::ranges::lower_bound(sum.kind.dims, d) - sum.kind.dims.begin();
    }
    return b_.add(Broadcast{sum.shape, dims}, broadcast->operands);
  }

  Builder& b_ = builder();
};

}  // namespace

Graph factor_sums(const Graph& graph) { return SumFactorer(graph).run(); }

}  // namespace offload::gpu
