#include "core/kernels/descriptor/idioms.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/kernels/common/window.h"
#include "core/support/arithmetic.h"

namespace offload::kernels {

using namespace ir;
using enum Function;

std::optional<SignMask> match_mask(const Graph& graph, const Op& op) {
  const auto* kind = op.as<Elementwise>();
  if (!kind || !is_float(graph.type(op.result()).element)) return std::nullopt;
  const auto is_zero = [&](ValueId value) { return graph.splat(value) == 0; };  // Not -0.0.
  const auto mask = [&](Activation activation, ValueId tested, ValueId passed) {
    return SignMask{activation, unshaped(graph, tested), unshaped(graph, passed)};
  };

  const Values& in = op.operands;
  if (kind->function == kMax && is_zero(in[1])) return mask(Activation::kMaxWithZero, in[0], in[0]);
  if (kind->function == kMax && is_zero(in[0])) return mask(Activation::kMaxWithZero, in[1], in[1]);
  if (kind->function != kSelect) return std::nullopt;

  const Op* test = graph.defined_by<Elementwise>(unshaped(graph, in[0]));
  if (!test || graph.type(test->operands[0]).element != graph.type(op.result()).element) return std::nullopt;
  const Function comparison = test->as<Elementwise>()->function;
  if (comparison != kLt && comparison != kLe) return std::nullopt;
  const ValueId a = test->operands[0];
  const ValueId b = test->operands[1];
  if (is_zero(b) && is_zero(in[1])) {
    return mask(comparison == kLt ? Activation::kZeroIfNegative : Activation::kMaxWithZero, a, in[2]);
  }
  if (is_zero(a) && is_zero(in[2]) && comparison == kLt) return mask(Activation::kKeepIfPositive, b, in[1]);
  return std::nullopt;
}

std::optional<ValueId> match_floor_test(const Graph& graph, ValueId value) {
  const Op* test = graph.defined_by(kLe, value);
  if (!test || graph.type(test->operands[0]).element != Element::kF32) return std::nullopt;
  const bool is_lowest =
      graph.splat(test->operands[0]) == float_bits(Element::kF32, std::numeric_limits<float>::lowest());
  return is_lowest ? std::optional(unshaped(graph, test->operands[1])) : std::nullopt;
}

std::optional<ValueId> match_floor(const Graph& graph, ValueId value) {
  const Op* select = graph.defined_by(kSelect, value);
  if (!select || !match_floor_test(graph, select->operands[0])) return std::nullopt;
  const Values& compared = graph.definition(select->operands[0])->operands;
  const bool matches = compared[1] == select->operands[1] && compared[0] == select->operands[2];
  return matches ? std::optional(compared[1]) : std::nullopt;
}

std::optional<ValueId> match_unused_images(const Graph& graph, ValueId value, ValueId cotangent) {
  const Op* op = graph.defined_by<MaskUnused>(value);
  const bool matches = op && op->as<MaskUnused>()->dims == kBatch && op->operands[1] == cotangent;
  return matches ? std::optional(op->operands[0]) : std::nullopt;
}

bool is_square(const ir::Window& window, int64_t size, int64_t stride, int64_t max_padding) {
  const auto is_allowed = [&](int64_t padding) { return 0 <= padding && padding <= max_padding; };
  return window.size == Dims{size, size} && window.stride == Dims{stride, stride} && window.dilation == Dims{1, 1} &&
         std::ranges::all_of(join(window.pad_low, window.pad_high), is_allowed);
}

bool is_within_limits(const ir::Window& window) {
  const auto is_allowed = [](int64_t entry) { return 0 <= entry && entry <= int64_t{kMaxWindow}; };
  const auto are_allowed = [&](const Dims& dims) { return std::ranges::all_of(dims, is_allowed); };
  return window.size.size() == 2 && are_allowed(window.size) && are_allowed(window.stride) &&
         are_allowed(window.dilation) && are_allowed(window.pad_low) && are_allowed(window.pad_high);
}

bool halves_image(const ReduceWindow& pooling, const Type& image) {
  return pooling.function == kMax && is_square(pooling.window, kPoolSize, kPoolSize, 0) &&
         image.element == Element::kF32 && image.rank() == kImageRank;
}

Dims blocked_shape(const Dims& planar) {
  return {kChannelBlock, planar[kWidth], planar[kHeight], ceil_div(planar[kChannels], kChannelBlock), planar[kBatch]};
}

std::optional<ValueId> repeated_vector(const Graph& graph, ValueId value, const Axis& axis) {
  if (graph.type(value).count() == axis.length) return value;
  const Op* op = graph.defined_by<Broadcast>(unshaped(graph, value));
  if (!op || graph.type(op->operands[0]).count() != axis.length) return std::nullopt;
  const Broadcast& broadcast = *op->as<Broadcast>();
  const auto holds_vector = [&](int64_t dim) { return Axis(broadcast.shape, dim) == axis; };
  if (axis.length > 1 && std::ranges::none_of(broadcast.dims, holds_vector)) return std::nullopt;
  return op->operands[0];
}

bool sums_onto(const Graph& graph, const Op& op, const Axis& axis) {
  const auto* reduce = op.as<Reduce>();
  if (!reduce || reduce->function != kAdd || graph.type(op.result()).count() != axis.length) return false;
  const Type& summed = graph.type(op.operands[0]);
  return std::ranges::any_of(sequence(0, summed.rank()), [&](int64_t dim) {
    return Axis(summed.shape, dim) == axis && std::ranges::count(reduce->dims, dim) == 0;
  });
}

}  // namespace offload::kernels
