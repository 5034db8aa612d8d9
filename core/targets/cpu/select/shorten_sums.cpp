#include "core/targets/cpu/select/shorten_sums.h"

#include "core/ir/rewriter.h"
#include "core/targets/cpu/arrays/padding_analysis.h"
#include "core/targets/cpu/arrays/products.h"

namespace offload::cpu {
namespace {

using namespace ir;
using enum Function;

class SumShortener : public Rewriter {
 public:
  explicit SumShortener(const Graph& graph) : Rewriter(graph), padding_(graph) {}

 private:
  void rewrite(const Op& op) override {
    if (op.as<Dot>() && suits_loops(source(), op)) return shorten_product(op);
    if (op.as<Reduce>() && op.as<Reduce>()->function == kAdd) return shorten_sum(op);
    if (op.as<ScatterReduce>() && op.as<ScatterReduce>()->function == kAdd) return shorten_scatter(op);
    copy(op);
  }

  void shorten_product(const Op& dot) {
    const std::optional<Limit> limit = padding_.depth(dot);
    // A multiple of a count that has no bounds might wrap.
    if (!limit || (limit->stride > 1 && !b_.facts().range(lookup(limit->count)).within(kLengths))) return copy(dot);
    const ValueId depth = b_.apply(kMul, {lookup(limit->count), b_.integer(limit->stride)});
    bind(dot.result(), b_.add(dot.kind, concat(lookup(dot.operands), Values{depth})));
  }

  // The zeros of a derivative are not neutral to a sum, since they would turn -0.0 into 0.0.
  void shorten_sum(const Op& sum) {
    const Type& type = source().type(sum.operands[0]);
    const Limits limits = padding_.folded(sum, padding_.filled(sum.operands[0], 0));
    if (!is_float(type.element) || limits.empty()) return copy(sum);
    const ValueId neutral = b_.real(type.element, -0.0);
    ValueId skipped = neutral;
    for (const auto& [stride, period, count] : limits) {
      const ValueId is_short = b_.apply(kLt, {lookup(count), b_.integer(period / stride)});
      skipped = b_.select(is_short, b_.real(type.element, 0), skipped);
    }
    const ValueId terms = b_.select(mask_of(limits, type.shape), lookup(sum.operands[0]), neutral);
    bind(sum.result(), b_.apply(kAdd, {b_.add(sum.kind, {terms}), skipped}));
  }

  // A total that starts from 0.0 is never -0.0, so no zero changes it.
  void shorten_scatter(const Op& scatter) {
    const Limits limits = padding_.zeros(scatter.operands[2]);
    if (limits.empty() || source().splat(scatter.operands[0]) != 0) return copy(scatter);
    Values in = lookup(scatter.operands);
    in[1] = b_.select(mask_of(limits, b_.type(in[1]).shape), in[1], b_.integer(-1));
    bind(scatter.result(), b_.add(scatter.kind, in));
  }

  ValueId mask_of(const Limits& limits, const Dims& shape) {
    ValueId mask = b_.splat({Element::kI1, shape}, 1);
    for (const auto& [stride, period, count] : limits)
      mask = b_.apply(kAnd, {mask, emit_mask(b_, {stride, period, lookup(count)}, shape)});
    return mask;
  }

  Builder& b_ = builder();
  const PaddingAnalysis padding_;
};

}  // namespace

Graph shorten_sums(const Graph& graph) { return SumShortener(graph).run(); }

}  // namespace offload::cpu
