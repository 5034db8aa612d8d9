#include "core/transforms/finish_derivatives.h"

#include <cmath>

#include "core/ir/rewriter.h"

namespace offload::transforms {
namespace {

using namespace ir;
using enum Function;

class DerivativeFinisher : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  void rewrite(const Op& op) override {
    if (op.is(Trait::kGuidesDerivative)) {
      bind(op.results, lookup(op.operands));
    } else if (source().defined_by(kScale, op.result())) {
      bind(op.result(), scale(builder(), lookup(op.operands[0]), lookup(op.operands[1])));
    } else {
      copy(op);
    }
  }
};

// A constant that neither hides an infinity nor needs hiding.
bool is_ordinary(const Graph& graph, ValueId x) {
  const auto bits = graph.splat(x);
  return bits && std::isnormal(float_value(graph.type(x).element, *bits));
}

// The test may have been moved before a broadcast.
bool tests_zero(const Graph& graph, ValueId test, ValueId x) {
  if (const Op* equal = graph.defined_by(kEq, test))
    return equal->operands[0] == x && graph.splat(equal->operands[1]) == 0;
  const Op* tests = graph.defined_by<Broadcast>(test);
  const Op* values = graph.defined_by<Broadcast>(x);
  return tests && values && tests->kind == values->kind && tests_zero(graph, tests->operands[0], values->operands[0]);
}

}  // namespace

ValueId scale(Builder& b, ValueId x, ValueId y) {
  const ValueId product = b.apply(kMul, {x, y});
  if (is_ordinary(b.graph(), x) || is_ordinary(b.graph(), y)) return product;
  const ValueId zero = b.zeros(b.type(x));
  return b.select(b.apply(kOr, {b.apply(kEq, {x, zero}), b.apply(kEq, {y, zero})}), zero, product);
}

const Op* match_scale(const Graph& graph, ValueId value) {
  const Op* select = graph.defined_by(kSelect, value);
  if (!select || graph.splat(select->operands[1]) != 0) return nullptr;
  const Op* either = graph.defined_by(kOr, select->operands[0]);
  const Op* product = graph.defined_by(kMul, select->operands[2]);
  const auto is_tested = [&](size_t i) { return tests_zero(graph, either->operands[i], product->operands[i]); };
  return either && product && is_tested(0) && is_tested(1) ? product : nullptr;
}

Graph finish_derivatives(const Graph& graph) { return DerivativeFinisher(graph).run(); }

}  // namespace offload::transforms
