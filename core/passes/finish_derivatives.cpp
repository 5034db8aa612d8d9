#include "core/passes/finish_derivatives.h"

#include <cmath>

#include "core/ir/rewriter.h"

namespace offload::passes {
namespace {

using namespace ir;
using enum Function;

class DerivativeFinisher : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  void rewrite(const Op& op) override {
    if (op.as<Variable>() || op.as<StopGradient>() || op.as<CustomGradient>()) {
      bind(op.results, lookup(op.operands));
    } else if (source().defined_by(kScale, op.result())) {
      bind(op.result(), scale(lookup(op.operands[0]), lookup(op.operands[1])));
    } else {
      copy(op);
    }
  }

  ValueId scale(ValueId x, ValueId y) {
    const Type& type = b_.type(x);
    const ValueId product = b_.apply(kMul, {x, y});
    if (is_ordinary(x) || is_ordinary(y)) return product;
    const ValueId zero = b_.zeros(type);
    return b_.select(b_.apply(kOr, {b_.apply(kEq, {x, zero}), b_.apply(kEq, {y, zero})}), zero, product);
  }

  // A constant that neither hides an infinity nor needs hiding.
  bool is_ordinary(ValueId x) const {
    const auto bits = b_.graph().splat(x);
    return bits && std::isnormal(float_value(b_.type(x).element, *bits));
  }

  Builder& b_ = builder();
};

}  // namespace

Graph finish_derivatives(const Graph& graph) { return DerivativeFinisher(graph).run(); }

}  // namespace offload::passes
