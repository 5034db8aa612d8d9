#include "core/targets/cpu/select/move_gates.h"

#include <unordered_map>

#include "core/ir/rewriter.h"
#include "core/targets/cpu/select/idioms.h"

namespace offload::cpu {
namespace {

using namespace ir;
using enum Function;
using kernels::Activation;

// Whether a gate decides alike for a rectifier's result and for its argument. No rectifier's result tells a negative
// argument from zero, and one of them does not tell NaN from it either.
bool can_test_result(Activation gate, Activation rectifier) {
  return gate == Activation::kKeepIfPositive ||
         (gate == Activation::kMaxWithZero && rectifier != Activation::kKeepIfPositive);
}

class GateMover : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  struct Rectifier {
    Activation activation;
    ValueId result;
  };

  void rewrite(const Op& op) override {
    std::optional<Gate> gate = match_gate(source(), op);
    if (!gate) return copy(op);
    if (gate->is_rectifier()) {
      rectifiers_.emplace(gate->tested, Rectifier{gate->activation, op.result()});
      return copy(op);
    }

    const ValueId tested = latest_tested(*gate);
    const bool had_floor = skip_floor(*gate, tested);
    const Dims& shape = source().type(op.result()).shape;
    if (const Op* scatter = unpooling_of(tested, *gate)) {
      // Only the maximum of a window gets anything, so it is the only one whose test matters.
      const ValueId image = lookup(scatter->operands[0]);
      const ValueId pooled = b_.add(scatter->as<WindowScatter>()->forward, {image});
      const ValueId gated = build(gate->activation, pooled, lookup(scatter->operands[1]), b_.type(pooled).shape);
      bind(op.result(), b_.reshape(b_.add(scatter->kind, {image, gated}), shape));
    } else if (had_floor || tested != gate->tested) {
      bind(op.result(), build(gate->activation, lookup(tested), lookup(gate->passed), shape));
    } else {
      copy(op);
    }
  }

  ValueId latest_tested(const Gate& gate) const {
    const auto found = rectifiers_.find(gate.tested);
    const bool can_move = found != rectifiers_.end() && can_test_result(gate.activation, found->second.activation);
    return can_move ? found->second.result : gate.tested;
  }

  // The derivative of a floor passes whatever is above it, which adds nothing to a gate that passes what is positive.
  bool skip_floor(Gate& gate, ValueId tested) const {
    const Op* select = source().defined_by(kSelect, gate.passed);
    if (!select || gate.activation != Activation::kKeepIfPositive || source().splat(select->operands[2]) != 0)
      return false;
    if (match_floor_test(source(), unshaped(source(), select->operands[0])) != tested) return false;
    gate.passed = unshaped(source(), select->operands[1]);
    return true;
  }

  // The op that defines what the gate passes, if it spreads something to the maxima of `image`.
  const Op* unpooling_of(ValueId image, const Gate& gate) const {
    const Op* op = source().defined_by<WindowScatter>(gate.passed);
    if (!op || op->as<WindowScatter>()->forward.function != kMax) return nullptr;
    ValueId pooled = unshaped(source(), op->operands[0]);
    // A floor changes nothing that is positive, and makes nothing positive.
    const std::optional<ValueId> floored = match_floor(source(), pooled);
    if (floored && gate.activation == Activation::kKeepIfPositive) pooled = unshaped(source(), *floored);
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

Graph move_gates(const Graph& graph) { return GateMover(graph).run(); }

}  // namespace offload::cpu
