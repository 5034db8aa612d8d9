#include "core/targets/cpu/select/idioms.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace offload::cpu {

using namespace ir;
using enum Function;
using kernels::Activation;

namespace {

// The image that `value` is about, if it says for each image of the batch whether any element is not zero.
std::optional<ValueId> match_is_used(const Graph& graph, ValueId value) {
  const Op* broadcast = graph.defined_by<Broadcast>(value);
  if (!broadcast || broadcast->as<Broadcast>()->dims != Dims{kBatch}) return std::nullopt;
  const Op* any = graph.defined_by<Reduce>(broadcast->operands[0]);
  if (!any || *any->as<Reduce>() != Reduce{kOr, sequence(0, kBatch)}) return std::nullopt;
  const Op* differs = graph.defined_by(kNot, any->operands[0]);
  const Op* equals = differs ? graph.defined_by(kEq, differs->operands[0]) : nullptr;
  if (!equals || graph.splat(equals->operands[1]) != 0) return std::nullopt;
  return equals->operands[0];
}

}  // namespace

std::optional<Gate> match_gate(const Graph& graph, const Op& op) {
  const auto* kind = op.as<Elementwise>();
  if (!kind || !is_float(graph.type(op.result()).element)) return std::nullopt;
  const auto is_zero = [&](ValueId value) { return graph.splat(value) == 0; };  // Not -0.0.
  const auto gate = [&](Activation activation, ValueId tested, ValueId passed) {
    return Gate{activation, unshaped(graph, tested), unshaped(graph, passed)};
  };

  const Values& in = op.operands;
  if (kind->function == kMax && is_zero(in[1])) return gate(Activation::kMaxWithZero, in[0], in[0]);
  if (kind->function == kMax && is_zero(in[0])) return gate(Activation::kMaxWithZero, in[1], in[1]);
  if (kind->function != kSelect) return std::nullopt;

  const Op* test = graph.defined_by<Elementwise>(unshaped(graph, in[0]));
  if (!test || graph.type(test->operands[0]).element != graph.type(op.result()).element) return std::nullopt;
  const Function comparison = test->as<Elementwise>()->function;
  if (comparison != kLt && comparison != kLe) return std::nullopt;
  const ValueId a = test->operands[0];
  const ValueId b = test->operands[1];
  if (is_zero(b) && is_zero(in[1])) {
    return gate(comparison == kLt ? Activation::kZeroIfNegative : Activation::kMaxWithZero, a, in[2]);
  }
  if (is_zero(a) && is_zero(in[2]) && comparison == kLt) return gate(Activation::kKeepIfPositive, b, in[1]);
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

std::optional<Screen> match_screen(const Graph& graph, ValueId value) {
  const Op* select = graph.defined_by(kSelect, value);
  const Op* either = select ? graph.defined_by(kOr, select->operands[0]) : nullptr;
  if (!either || graph.splat(select->operands[2]) != 0) return std::nullopt;
  const ValueId x = select->operands[1];
  for (const size_t side : {0U, 1U}) {
    const std::optional<ValueId> cotangent = match_is_used(graph, either->operands[side]);
    const Op* is_finite = graph.defined_by(kLt, either->operands[1 - side]);
    const Op* magnitude = is_finite ? graph.defined_by(kAbs, is_finite->operands[0]) : nullptr;
    if (cotangent && magnitude && magnitude->operands[0] == x && is_float(graph.type(x).element) &&
        graph.splat(is_finite->operands[1]) == float_bits(graph.type(x).element, INFINITY)) {
      return Screen{x, *cotangent, {magnitude, is_finite, either, select}};
    }
  }
  return std::nullopt;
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

}  // namespace offload::cpu
