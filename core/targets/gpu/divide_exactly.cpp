#include "core/targets/gpu/divide_exactly.h"

#include <cmath>

#include "core/ir/rewriter.h"

namespace offload::gpu {
namespace {

using namespace ir;
using enum Function;

// Float64 has over twice the digits of the others, so rounding its result again gives the correctly rounded one.
class ExactDivider : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  void rewrite(const Op& op) override {
    const Element element = source().type(op.result()).element;
    if (!is_float(element) || element == Element::kF64) return copy(op);
    if (source().defined_by(kSqrt, op.result())) {
      bind(op.result(), narrow(b_.apply(kSqrt, {widen(lookup(op.operands[0]))}), element));
    } else if (source().defined_by(kDiv, op.result())) {
      bind(op.result(), divide(lookup(op.operands[0]), lookup(op.operands[1]), element));
    } else {
      copy(op);
    }
  }

  ValueId divide(ValueId x, ValueId y, Element element) {
    const std::optional<int64_t> bits = b_.graph().splat(y);
    const double constant = bits ? float_value(element, *bits) : 0;
    if (has_exact_inverse(constant)) return b_.apply(kMul, {x, b_.real(element, 1 / constant)});
    if (constant != 0) return narrow(multiply(widen(x), b_.real(Element::kF64, 1 / constant)), element);
    const Op* repeated = b_.graph().defined_by<Broadcast>(y);
    if (!repeated) return narrow(b_.apply(kDiv, {widen(x), widen(y)}), element);
    const ValueId inverse = b_.apply(kDiv, {b_.real(Element::kF64, 1), widen(repeated->operands[0])});
    return narrow(multiply(widen(x), b_.add(repeated->kind, {inverse})), element);
  }

  // In every type, Float16 included.
  static bool has_exact_inverse(double x) {
    int exponent = 0;
    return std::abs(std::frexp(x, &exponent)) == 0.5 && std::abs(exponent) < 14;
  }

  // By a rounded inverse, which costs far less than a division and is off by at most 2 ulps. A quotient of two Float32s
  // is either halfway between two others, or at least 8 ulps from there. So rounding to a multiple of 8 ulps restores a
  // tie, and makes none.
  ValueId multiply(ValueId x, ValueId inverse) {
    const ValueId product = b_.apply(kMul, {x, inverse});
    const ValueId bits = b_.apply(kAdd, {b_.add(Bitcast{Element::kI64}, {product}), b_.integer(4)});
    const ValueId rounded = b_.add(Bitcast{Element::kF64}, {b_.apply(kAnd, {bits, b_.integer(-8)})});
    return b_.select(b_.apply(kEq, {product, product}), rounded, product);
  }

  ValueId widen(ValueId x) { return b_.add(Convert{Element::kF64}, {x}); }
  ValueId narrow(ValueId x, Element element) { return b_.add(Convert{element}, {b_.add(Convert{Element::kF32}, {x})}); }

  Builder& b_ = builder();
};

}  // namespace

Graph divide_exactly(const Graph& graph) { return ExactDivider(graph).run(); }

}  // namespace offload::gpu
