#include "core/targets/cpu/select/move_masks.h"

#include <unordered_map>

#include "core/ir/rewriter.h"
#include "core/kernels/descriptor/idioms.h"

namespace offload::cpu {
namespace {

using namespace ir;
using enum Function;
using kernels::Activation, kernels::match_floor, kernels::match_floor_test, kernels::match_mask, kernels::SignMask;

// Whether a mask decides alike for a rectifier's result and for its argument. No rectifier's result tells a negative
// argument from zero, and one of them does not tell NaN from it either.
bool can_test_result(Activation mask, Activation rectifier) {
  return mask == Activation::kKeepIfPositive ||
         (mask == Activation::kMaxWithZero && rectifier != Activation::kKeepIfPositive);
}

class MaskMover : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  struct Rectifier {
    Activation activation;
    ValueId result;
  };

  void rewrite(const Op& op) override {
    std::optional<SignMask> mask = match_mask(source(), op);
    if (!mask) return copy(op);
    if (mask->is_rectifier()) {
      rectifiers_.emplace(mask->tested, Rectifier{mask->activation, op.result()});
      return copy(op);
    }

    const ValueId tested = latest_tested(*mask);
    const bool had_floor = skip_floor(*mask, tested);
    const Dims& shape = source().type(op.result()).shape;
    if (const Op* scatter = unpooling_of(tested, *mask)) {
      // Only the maximum of a window gets anything, so it is the only one whose test matters.
      const ValueId image = lookup(scatter->operands[0]);
      const ValueId pooled = b_.add(scatter->as<WindowScatter>()->forward, {image});
      const ValueId masked = build(mask->activation, pooled, lookup(scatter->operands[1]), b_.type(pooled).shape);
      bind(op.result(), b_.reshape(b_.add(scatter->kind, {image, masked}), shape));
    } else if (had_floor || tested != mask->tested) {
      bind(op.result(), build(mask->activation, lookup(tested), lookup(mask->passed), shape));
    } else {
      copy(op);
    }
  }

  ValueId latest_tested(const SignMask& mask) const {
    const auto found = rectifiers_.find(mask.tested);
    const bool can_move = found != rectifiers_.end() && can_test_result(mask.activation, found->second.activation);
    return can_move ? found->second.result : mask.tested;
  }

  // The derivative of a floor passes whatever is above it, which adds nothing to a mask that passes what is positive.
  bool skip_floor(SignMask& mask, ValueId tested) const {
    const Op* select = source().defined_by(kSelect, mask.passed);
    if (!select || mask.activation != Activation::kKeepIfPositive || source().splat(select->operands[2]) != 0)
      return false;
    if (match_floor_test(source(), unshaped(source(), select->operands[0])) != tested) return false;
    mask.passed = unshaped(source(), select->operands[1]);
    return true;
  }

  // The op that defines what the mask passes, if it spreads something to the maxima of `image`.
  const Op* unpooling_of(ValueId image, const SignMask& mask) const {
    const Op* op = source().defined_by<WindowScatter>(mask.passed);
    if (!op || op->as<WindowScatter>()->forward.function != kMax) return nullptr;
    ValueId pooled = unshaped(source(), op->operands[0]);
    // A floor changes nothing that is positive, and makes nothing positive.
    const std::optional<ValueId> floored = match_floor(source(), pooled);
    if (floored && mask.activation == Activation::kKeepIfPositive) pooled = unshaped(source(), *floored);
    return pooled == image ? op : nullptr;
  }

  ValueId build(Activation activation, ValueId tested, ValueId passed, const Dims& shape) {
    tested = b_.reshape(tested, shape);
    passed = b_.reshape(passed, shape);
    const ValueId zero = b_.zeros(b_.type(passed));
    if (activation == Activation::kKeepIfPositive) return b_.select(b_.apply(kLt, {zero, tested}), passed, zero);
    return b_.select(b_.apply(activation == Activation::kZeroIfNegative ? kLt : kLe, {tested, zero}), zero, passed);
  }

  Builder& b_ = builder();
  // By argument. The builder puts a rectifier in its argument's region, so it is in reach wherever that is.
  std::unordered_map<ValueId, Rectifier> rectifiers_;
};

}  // namespace

Graph move_masks(const Graph& graph) { return MaskMover(graph).run(); }

}  // namespace offload::cpu
