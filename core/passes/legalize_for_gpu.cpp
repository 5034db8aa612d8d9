#include "core/passes/legalize_for_gpu.h"

#include <algorithm>

#include "core/ir/rewriter.h"

namespace offload::passes {
namespace {

using namespace ir;
using enum Function;

class GpuLegalizer : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  void rewrite(const Op& op) override {
    const Element element = source().type(op.result()).element;
    const bool is_approximate = source().defined_by(kDiv, op.result()) || source().defined_by(kSqrt, op.result());
    if (is_approximate && is_float(element) && element != Element::kF64) {
      bind(op.result(), through_float64(op, element));
    } else if (const auto* forward = op.as<Convolution>()) {
      bind(op.result(), is_float(element) ? correlate(*forward, op) : sum_taps(*forward, op));
    } else if (const auto* backward = op.as<ConvolutionInput>()) {
      bind(op.result(), correlate(*backward, op));
    } else {
      copy(op);
    }
  }

  // Float64 has over twice the digits, so rounding twice gives the correctly rounded result.
  ValueId through_float64(const Op& op, Element element) {
    Values operands = lookup(op.operands);
    for (ValueId& operand : operands) operand = b_.add(Convert{Element::kF64}, {operand});
    return b_.add(Convert{element}, {b_.add(Convert{Element::kF32}, {b_.add(op.kind, operands)})});
  }

  // XLA takes a convolution with a reversed filter for the gradient of another, and the reverse: cuDNN then runs the
  // wrong one of the two, with nothing fused. So the filter is reversed out of its sight.
  ValueId correlate(Convolution kind, const Op& op) {
    const ValueId filters = unreversed(kind, lookup(op.operands[1]));
    return b_.add(kind, {lookup(op.operands[0]), filters});
  }

  ValueId correlate(ConvolutionInput kind, const Op& op) {
    const ValueId filters = unreversed(kind.forward, lookup(op.operands[1]));
    return b_.add(kind, {lookup(op.operands[0]), filters});
  }

  ValueId unreversed(Convolution& kind, ValueId filters) {
    if (!std::exchange(kind.reversed, false) || product(kind.window.size) == 1) return filters;
    return b_.add(Barrier{}, {b_.add(Reverse{sequence(0, std::ssize(kind.window.size))}, {filters})});
  }

  // cuDNN has no exact integer convolution. XLA fuses these ops, so the taps are never stored.
  ValueId sum_taps(Convolution kind, const Op& op) {
    const ValueId images = lookup(op.operands[0]);
    const ValueId filters = unreversed(kind, lookup(op.operands[1]));
    const Type& result = source().type(op.result());
    const Dims& image = b_.type(images).shape;
    const Dims strides = dense_strides(image);
    const Window& window = kind.window;
    const int64_t space = std::ssize(window.size);
    const int64_t channels = b_.type(filters).size(space);

    // The terms are [taps..., channel, places..., output, image].
    const Dims shape = join(join(window.size, Dims{channels}), result.shape);
    const auto times = [&](ValueId x, int64_t factor) { return b_.apply(kMul, {x, b_.integer(factor)}); };
    const auto along = [&](int64_t dim) { return b_.add(Iota{shape, dim}); };
    const ValueId group = b_.apply(kDiv, {along(2 * space + 1), b_.integer(result.size(space) / kind.groups)});
    const ValueId channel = b_.apply(kAdd, {along(space), times(group, channels)});
    ValueId at = b_.apply(kAdd, {times(channel, strides[window.size.size()]), times(along(2 * space + 2), strides.back())});
    ValueId is_inside = b_.splat({Element::kI1, shape}, 1);
    for (size_t d = 0; d < window.size.size(); ++d) {
      const auto tap = static_cast<int64_t>(d);
      const ValueId padded = b_.apply(kAdd, {times(along(tap), window.dilation[d]), times(along(space + 1 + tap), window.stride[d])});
      const ValueId index = b_.apply(kSub, {padded, b_.integer(window.pad_low[d])});
      is_inside = b_.apply(kAnd, {is_inside, b_.apply(kUlt, {index, b_.integer(image[d])})});
      at = b_.apply(kAdd, {at, times(index, strides[d])});
    }
    const ValueId taps = b_.select(is_inside, b_.add(Gather{}, {b_.flatten(images), at}), b_.constant(result.element, 0));
    const ValueId weights = b_.add(Broadcast{shape, join(sequence(0, space + 1), Dims{2 * space + 1})}, {filters});
    return b_.add(Reduce{kAdd, sequence(0, space + 1)}, {b_.apply(kMul, {taps, weights})});
  }

  Builder& b_ = builder();
};

}  // namespace

Graph legalize_for_gpu(const Graph& graph) { return GpuLegalizer(graph).run(); }

}  // namespace offload::passes
