#include "core/targets/cpu/select/drop_padding_masks.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/ir/rewriter.h"
#include "core/targets/cpu/arrays/padding_analysis.h"

namespace offload::cpu {
namespace {

using namespace ir;
using enum Function;

// `iota + offset < length`.
struct IndexTest {
  const Iota* iota = nullptr;
  int64_t offset = 0;
  ValueId length{};
};

std::optional<IndexTest> match_index_test(const Graph& graph, const Op& op) {
  const bool is_inclusive = graph.defined_by(kLe, op.result()) != nullptr;
  if (!is_inclusive && !graph.defined_by(kLt, op.result())) return std::nullopt;
  const std::optional<ValueId> length = repeated_scalar(graph, op.operands[1]);
  if (!length || graph.splat(*length)) return std::nullopt;
  const Op* sum = graph.defined_by(kAdd, op.operands[0]);
  const std::optional<int64_t> offset = sum ? graph.splat(sum->operands[1]) : 0;
  const Op* iota = graph.defined_by<Iota>(sum ? sum->operands[0] : op.operands[0]);
  if (!iota || !offset || !Range{*offset, *offset}.within(kLengths)) return std::nullopt;
  return IndexTest{iota->as<Iota>(), *offset - (is_inclusive ? 1 : 0), *length};
}

class MaskNormalizer : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  void rewrite(const Op& op) override {
    if (source().defined_by(kOr, op.result())) return rewrite_disjunction(op);
    const std::optional<IndexTest> test = match_index_test(source(), op);
    if (!test || product(test->iota->shape) == 0) return copy(op);
    const ValueId length = lookup(test->length);
    const Affine count = builder().facts().affine(length).plus({test->offset, {}}, -1);
    const std::optional<Range> range = builder().facts().bound(count);
    if (!range || !range->within(kLengths)) return copy(op);
    bind(op.result(), emit_mask(builder(), limit_for(*test->iota, count), test->iota->shape));
  }

  // Being outside one of some masks is not being within them all.
  void rewrite_disjunction(const Op& op) {
    Builder& b = builder();
    const auto negated_mask = [&](ValueId old) {
      const Op* negation = b.graph().defined_by(kNot, lookup(old));
      return negation && is_mask(b.graph(), negation->operands[0]);
    };
    if (std::ranges::none_of(op.operands, negated_mask)) return copy(op);
    const Values negated = {b.apply(kNot, {lookup(op.operands[0])}), b.apply(kNot, {lookup(op.operands[1])})};
    bind(op.result(), b.apply(kNot, {b.apply(kAnd, negated)}));
  }

  // A constant factor of the count goes into the stride, so that `4n` columns are seen to be `n` groups of four.
  Limit limit_for(const Iota& iota, Affine count) {
    const auto dim = static_cast<size_t>(iota.dim);
    const int64_t stride = dense_strides(iota.shape)[dim];
    int64_t factor = std::gcd(iota.shape[dim], count.constant);
    for (const auto& [term, coefficient] : count.terms) factor = std::gcd(factor, coefficient);
    count.constant /= factor;
    for (auto& [term, coefficient] : count.terms) coefficient /= factor;
    return {stride * factor, stride * iota.shape[dim], builder().sum(count)};
  }
};

class MaskDropper : public Rewriter {
 public:
  explicit MaskDropper(const Graph& graph) : Rewriter(graph), padding_(graph) {}

 private:
  void rewrite(const Op& op) override {
    const Limits& needed = padding_.needed(op.result());
    if (needed.empty() || !source().defined_by(kSelect, op.result())) return copy(op);
    bind(op.result(), builder().select(within(needed, op.operands[0]), lookup(op.operands[1]), lookup(op.operands[2])));
  }

  // A condition that is the same as `old` within the limits.
  ValueId within(const Limits& limits, ValueId old) {
    if (const Op* both = source().defined_by(kAnd, old)) {
      return builder().apply(kAnd, {within(limits, both->operands[0]), within(limits, both->operands[1])});
    }
    const Limits own = padding_.filled(old, 0);
    const bool holds = is_single_mask(old) && !own.empty() && std::ranges::includes(limits, own);
    return holds ? builder().splat(source().type(old), 1) : lookup(old);
  }

  bool is_single_mask(ValueId tensor) const {
    const Op* op = source().definition(tensor);
    if (op && (op->as<Reshape>() || op->as<Broadcast>())) return is_single_mask(op->operands[0]);
    return op && compared_limit(source(), *op);
  }

  const PaddingAnalysis padding_;
};

}  // namespace

Graph normalize_masks(Graph graph) {
  const auto is_test = [&](const Op& op) { return op.as<Elementwise>() && match_index_test(graph, op); };
  return graph.any_op(is_test) ? MaskNormalizer(graph).run() : std::move(graph);
}

Graph drop_padding_masks(const Graph& graph) { return MaskDropper(graph).run(); }

}  // namespace offload::cpu
