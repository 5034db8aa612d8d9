#include "core/targets/xla/pin_rounding.h"

#include <cmath>

#include "core/ir/rewriter.h"

namespace offload::xla {
namespace {

using namespace ir;
using enum Function;

bool is_arithmetic(Function f) { return f == kAdd || f == kSub || f == kMul || f == kDiv || f == kMulAdd || f == kPow; }

// Those that XLA would merge with the operation that uses them.
bool is_absorbable(Function f) { return f == kMul || f == kDiv || f == kSqrt || f == kExp || f == kPow; }

class RoundingPinner : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  void rewrite(const Op& op) override {
    const auto* kind = op.as<Elementwise>();
    if (!kind || !is_float(source().type(op.result()).element)) return copy(op);
    Values operands = lookup(op.operands);
    if (is_arithmetic(kind->function)) {
      for (ValueId& operand : operands) operand = hide_constant(operand);
    }
    const ValueId result = b_.add(*kind, std::move(operands));
    bind(op.result(), is_absorbable(kind->function) ? seal(result) : result);
  }

  ValueId hide_constant(ValueId x) {
    if (const Op* op = b_.graph().definition(x); op && (op->as<Broadcast>() || op->as<Convert>())) {
      return b_.add(op->kind, {hide_constant(op->operands[0])});
    }
    return b_.graph().defined_by<Constant>(x) ? b_.add(Barrier{}, {x}) : x;
  }

  // The identity but for a NaN's bits, which neither XLA nor LLVM sees through. Unlike a barrier, it can be fused.
  ValueId seal(ValueId x) {
    const Element element = b_.type(x).element;
    return b_.select(b_.apply(kEq, {x, x}), x, b_.real(element, std::nan("")));
  }

  Builder& b_ = builder();
};

}  // namespace

Graph pin_rounding(const Graph& graph) { return RoundingPinner(graph).run(); }

}  // namespace offload::xla
