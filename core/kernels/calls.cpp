#include "core/kernels/calls.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <stdexcept>
#include <utility>

namespace offload::kernels {
namespace {

constexpr std::size_t kPlanarRank = 4;

template <class... Args>
void require(bool condition, fmt::format_string<Args...> message, Args&&... args) {
  if (!condition) {
    throw std::invalid_argument(fmt::format(message, std::forward<Args>(args)...));
  }
}

void require_dimensions(std::string_view role, const Array& array, const Dimensions& expected) {
  require(array.dimensions == expected, "the {} must have shape {}, not {}", role, expected, array.dimensions);
}

void require_counts(const Call& call, std::size_t attributes) {
  require(call.operands.size() == 2 || call.operands.size() == 3, "expected 2 or 3 operands, not {}",
          call.operands.size());
  require(call.attributes.size() == attributes, "expected {} attributes, not {}", attributes, call.attributes.size());
}

std::size_t decode_attribute(const Call& call, std::string_view name, std::size_t largest) {
  const auto found = call.attributes.find(name);
  require(found != call.attributes.end(), "the attribute {} is missing", name);
  const std::int64_t value = found->second;
  require(value >= 0 && std::cmp_less_equal(value, largest), "{} must be from 0 to {}, not {}", name, largest, value);
  return static_cast<std::size_t>(value);
}

Activation decode_activation(const Call& call) {
  return static_cast<Activation>(
      decode_attribute(call, attribute::kActivation, static_cast<std::size_t>(kLastActivation)));
}

const float* decode_bias(const Call& call, std::size_t outputs) {
  if (call.operands.size() < 3) {
    return nullptr;
  }
  require_dimensions("bias", call.operands[2], {outputs});
  return call.operands[2].data;
}

Layout layout_of(const Array& image) {
  return image.dimensions.size() > kPlanarRank ? Layout::kBlocked : Layout::kPlanar;
}

Dimensions dimensions_of(const ImageShape& shape) {
  if (shape.layout == Layout::kPlanar) {
    return {shape.batch, shape.channels, shape.height, shape.width};
  }
  return {shape.batch, shape.blocks(), shape.height, shape.width, kChannelBlock};
}

std::size_t output_extent(std::size_t input, std::size_t padding, bool max_pool) {
  require(input > 0 && input + padding >= kFilterSize, "an image of extent {} with padding {} is too small", input,
          padding);
  return (input + padding - kFilterSize + 1) / (max_pool ? kPoolSize : 1);
}

}  // namespace

Convolution decode_convolution(const Call& call) {
  require_counts(call, /*attributes=*/7);
  const std::size_t top = decode_attribute(call, attribute::kPadTop, kMaxPadding);
  const std::size_t bottom = decode_attribute(call, attribute::kPadBottom, kMaxPadding);
  const std::size_t left = decode_attribute(call, attribute::kPadLeft, kMaxPadding);
  const std::size_t right = decode_attribute(call, attribute::kPadRight, kMaxPadding);
  const bool max_pool = decode_attribute(call, attribute::kMaxPool, 1) == 1;

  const Array& input = call.operands[0];
  const Array& weights = call.operands[1];
  require(input.dimensions.size() >= kPlanarRank, "the input must be an image, not of shape {}", input.dimensions);
  require(weights.dimensions.size() == kPlanarRank, "the weights must have rank 4, not shape {}", weights.dimensions);

  const ImageShape from{layout_of(input), input.dimensions[0], weights.dimensions[1], input.dimensions[2],
                        input.dimensions[3]};
  const ImageShape to{layout_of(call.result), from.batch, weights.dimensions[0],
                      output_extent(from.height, top + bottom, max_pool),
                      output_extent(from.width, left + right, max_pool)};
  require(from.channels > 0, "there must be an input channel");
  require_dimensions("weights", weights, {to.channels, from.channels, kFilterSize, kFilterSize});
  require_dimensions("input", input, dimensions_of(from));
  require_dimensions("result", call.result, dimensions_of(to));

  return {.input_shape = from,
          .output_shape = to,
          .input = input.data,
          .weights = weights.data,
          .bias = decode_bias(call, to.channels),
          .output = call.result.data,
          .pad_top = top,
          .pad_left = left,
          .reverse = decode_attribute(call, attribute::kReverse, 1) == 1,
          .activation = decode_activation(call),
          .max_pool = max_pool};
}

Dense decode_dense(const Call& call) {
  require_counts(call, /*attributes=*/1);
  const Array& input = call.operands[0];
  const Array& weights = call.operands[1];
  require(input.dimensions.size() == 2 && weights.dimensions.size() == 2,
          "the input and the weights must be matrices, not of shapes {} and {}", input.dimensions, weights.dimensions);

  const std::size_t batch = input.dimensions[0];
  const std::size_t inputs = weights.dimensions[0];
  const std::size_t outputs = weights.dimensions[1];
  require(inputs > 0, "the weights must have a row");
  require_dimensions("input", input, {batch, inputs});
  require_dimensions("result", call.result, {batch, outputs});

  return {.batch = batch,
          .inputs = inputs,
          .outputs = outputs,
          .input = input.data,
          .weights = weights.data,
          .bias = decode_bias(call, outputs),
          .output = call.result.data,
          .activation = decode_activation(call)};
}

}  // namespace offload::kernels
