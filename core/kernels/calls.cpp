#include "core/kernels/calls.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <limits>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include "core/kernels/xoshiro.h"

namespace offload::kernels {
namespace {

constexpr std::size_t kPlanarRank = 4;

template <class... Args>
void require(bool condition, fmt::format_string<Args...> message, Args&&... args) {
  if (!condition) {
    throw std::invalid_argument(fmt::format(message, std::forward<Args>(args)...));
  }
}

void require_counts(const Call& call, std::size_t operands, std::size_t optional, std::size_t attributes) {
  const std::size_t given = call.operands.size();
  if (optional > 0) {
    require(given >= operands && given <= operands + optional, "expected {} {} {} operands, not {}", operands,
            optional == 1 ? "or" : "to", operands + optional, given);
  } else {
    require(given == operands, "expected {} operands, not {}", operands, given);
  }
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

template <class T = float>
T* decode_array(std::string_view role, const Array& array, const Dimensions& expected) {
  constexpr bool kIsFloat = std::is_same_v<T, float>;
  require(array.element == (kIsFloat ? Element::kF32 : Element::kI8), "the {} must have dtype {}", role,
          kIsFloat ? "f32" : "i8");
  require(array.dimensions == expected, "the {} must have shape {}, not {}", role, expected, array.dimensions);
  return static_cast<T*>(array.data);
}

const float* decode_bias(const Call& call, std::size_t outputs) {
  return call.operands.size() < 3 ? nullptr : decode_array("bias", call.operands[2], {outputs});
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

ImageShape shape_of(std::string_view role, const Array& image, std::size_t channels) {
  const Dimensions& dimensions = image.dimensions;
  require(dimensions.size() >= kPlanarRank, "the {} must be an image, not of shape {}", role, dimensions);
  return {layout_of(image), dimensions[0], channels, dimensions[2], dimensions[3]};
}

// For an image whose size follows from another's, and whose layout is its own.
ImageShape laid_out_as(const Array& image, ImageShape shape) {
  shape.layout = layout_of(image);
  return shape;
}

float* decode_pixels(std::string_view role, const Array& image, const ImageShape& shape) {
  return decode_array(role, image, dimensions_of(laid_out_as(image, shape)));
}

Image decode_image(std::string_view role, const Array& image, const ImageShape& shape) {
  return {laid_out_as(image, shape), decode_pixels(role, image, shape)};
}

std::size_t output_extent(std::size_t input, std::size_t padding) {
  require(input > 0 && input + padding >= kFilterSize, "an image of extent {} with padding {} is too small", input,
          padding);
  return input + padding - kFilterSize + 1;
}

const Dimensions& filter_dimensions(const Array& weights) {
  require(weights.dimensions.size() == kPlanarRank, "the weights must have rank 4, not shape {}", weights.dimensions);
  return weights.dimensions;
}

// What a convolution has in common with its gradients, each of which has one of its operands as the result.
struct Geometry {
  ImageShape input;
  ImageShape output;  // before any pooling, and in no particular layout
  float* weights;
  std::size_t pad_top;
  std::size_t pad_left;
  bool reverse;
};

constexpr std::size_t kGeometryAttributes = 5;

Geometry decode_geometry(const Call& call, const Array& input, const Array& weights) {
  const std::size_t top = decode_attribute(call, attribute::kPadTop, kMaxPadding);
  const std::size_t bottom = decode_attribute(call, attribute::kPadBottom, kMaxPadding);
  const std::size_t left = decode_attribute(call, attribute::kPadLeft, kMaxPadding);
  const std::size_t right = decode_attribute(call, attribute::kPadRight, kMaxPadding);

  const ImageShape from = shape_of("input", input, filter_dimensions(weights)[1]);
  const ImageShape to{from.layout, from.batch, weights.dimensions[0], output_extent(from.height, top + bottom),
                      output_extent(from.width, left + right)};
  require(from.channels > 0, "there must be an input channel");
  return {.input = from,
          .output = to,
          .weights = decode_array("weights", weights, {to.channels, from.channels, kFilterSize, kFilterSize}),
          .pad_top = top,
          .pad_left = left,
          .reverse = decode_attribute(call, attribute::kReverse, 1) == 1};
}

// The shape of the larger image of a pooling call.
ImageShape decode_unpooled_shape(const Call& call, std::string_view role, const Array& image) {
  return shape_of(role, image, decode_attribute(call, attribute::kChannels, std::numeric_limits<std::int32_t>::max()));
}

std::uint8_t* decode_choices(const Array& choices, const ImageShape& unpooled) {
  return decode_array<std::uint8_t>("choices", choices, dimensions_of(pooled_shape(unpooled)));
}

constexpr std::size_t kWindowAttributes = 8;

// The window, and the shape that it gives from `input`, with as many channels.
std::pair<Window, ImageShape> decode_window(const Call& call, const ImageShape& input, std::size_t height,
                                            std::size_t width) {
  const auto value = [&](std::string_view name) { return decode_attribute(call, name, kMaxWindow); };
  const auto windows = [](const WindowAxis& axis, std::size_t extent) {
    require(axis.size > 0 && axis.size <= kMaxWindow && axis.stride > 0 && axis.dilation > 0,
            "a window's size, stride and dilation must be from 1 to {}", kMaxWindow);
    require(axis.padding + extent >= axis.span(), "the padded image is smaller than the window");
    return (axis.padding + extent - axis.span()) / axis.stride + 1;
  };
  const Window window{{height, value(attribute::kStrideY), value(attribute::kDilationY), value(attribute::kPadTop)},
                      {width, value(attribute::kStrideX), value(attribute::kDilationX), value(attribute::kPadLeft)}};
  return {window,
          {layout_of(call.result), input.batch, input.channels,
           windows(window.y, input.height + value(attribute::kPadBottom)),
           windows(window.x, input.width + value(attribute::kPadRight))}};
}

Generators decode_generators(const Call& call) {
  require_counts(call, /*operands=*/1, /*optional=*/0, /*attributes=*/1);
  const Array& states = call.operands[0];
  require(
      states.element == Element::kI64 && states.dimensions.size() == 3 && states.dimensions[1] == xoshiro::kStateWords,
      "the states must be i64 of shape [N, 4, S], not {}", states.dimensions);
  return {.states = static_cast<const std::uint64_t*>(states.data),
          .streams = states.dimensions[2],
          .batch = states.dimensions[0],
          .steps = decode_attribute(call, attribute::kSteps, std::numeric_limits<std::int64_t>::max()),
          .output = call.result.data};
}

std::size_t elements_per_word(Element element) {
  require(element != Element::kOther, "the result must hold integers, f32 or f64");
  if (element == Element::kI8) return 8;
  if (element == Element::kI16) return 4;
  return element == Element::kI32 || element == Element::kF32 ? 2 : 1;
}

}  // namespace

Convolution decode_convolution(const Call& call) {
  require_counts(call, /*operands=*/2, /*optional=*/1, kGeometryAttributes + 2);
  const Geometry geometry = decode_geometry(call, call.operands[0], call.operands[1]);
  const auto pooling =
      static_cast<Pooling>(decode_attribute(call, attribute::kMaxPool, static_cast<std::size_t>(kLastPooling)));
  const bool max_pool = pooling != Pooling::kNone;
  const ImageShape output = laid_out_as(call.result, max_pool ? pooled_shape(geometry.output) : geometry.output);
  return {.input_shape = geometry.input,
          .output_shape = output,
          .input = decode_pixels("input", call.operands[0], geometry.input),
          .weights = geometry.weights,
          .bias = decode_bias(call, output.channels),
          .output = decode_pixels("result", call.result, output),
          .pad_top = geometry.pad_top,
          .pad_left = geometry.pad_left,
          .reverse = geometry.reverse,
          .activation = decode_activation(call),
          .max_pool = max_pool,
          .is_floored = pooling == Pooling::kFlooredMaximum};
}

// An input pixel went to the outputs that it now collects from: by the same filters, turned round.
Convolution decode_input_gradient(const Call& call) {
  require_counts(call, /*operands=*/2, /*optional=*/1, kGeometryAttributes + 2);
  const Geometry geometry = decode_geometry(call, call.result, call.operands[1]);
  const Image cotangent = decode_image("cotangent", call.operands[0], geometry.output);
  require(cotangent.shape.channels > 0, "there must be an output channel");
  const Activation activation = decode_activation(call);
  const bool is_gated = call.operands.size() > 2;
  require(is_gated == (activation != Activation::kNone), "a gate and an activation need each other");
  return {.input_shape = cotangent.shape,
          .output_shape = geometry.input,
          .input = cotangent.values,
          .weights = geometry.weights,
          .output = decode_pixels("result", call.result, geometry.input),
          .pad_top = kFilterSize - 1 - geometry.pad_top,
          .pad_left = kFilterSize - 1 - geometry.pad_left,
          .reverse = !geometry.reverse,
          .activation = activation,
          .transposed = true,
          .gate = is_gated ? decode_image("gate", call.operands[2], geometry.input) : Image{},
          .skip_unused = decode_attribute(call, attribute::kSkipUnused, 1) == 1};
}

FilterGradient decode_filter_gradient(const Call& call) {
  require_counts(call, /*operands=*/2, /*optional=*/0, kGeometryAttributes + 1);
  const Geometry geometry = decode_geometry(call, call.operands[0], call.result);
  require(geometry.output.size() > 0, "the cotangent must not be empty");
  return {.input_shape = geometry.input,
          .input = decode_pixels("input", call.operands[0], geometry.input),
          .cotangent = decode_image("cotangent", call.operands[1], geometry.output),
          .output = geometry.weights,
          .pad_top = geometry.pad_top,
          .pad_left = geometry.pad_left,
          .reverse = geometry.reverse,
          .skip_unused = decode_attribute(call, attribute::kSkipUnused, 1) == 1};
}

ChannelSums decode_channel_sums(const Call& call) {
  require_counts(call, /*operands=*/1, /*optional=*/0, /*attributes=*/0);
  const Array& input = call.operands[0];
  require(layout_of(input) == Layout::kBlocked && call.result.dimensions.size() == 1,
          "expected a blocked image and a vector, not shapes {} and {}", input.dimensions, call.result.dimensions);
  const ImageShape shape = shape_of("input", input, call.result.dimensions[0]);
  return {decode_image("input", input, shape), decode_array("result", call.result, {shape.channels})};
}

PoolChoice decode_pool_choose(const Call& call) {
  require_counts(call, /*operands=*/1, /*optional=*/0, /*attributes=*/1);
  const ImageShape shape = decode_unpooled_shape(call, "input", call.operands[0]);
  return {decode_image("input", call.operands[0], shape), decode_choices(call.result, shape)};
}

PoolMove decode_pool_gather(const Call& call) {
  require_counts(call, /*operands=*/2, /*optional=*/0, /*attributes=*/1);
  const ImageShape shape = decode_unpooled_shape(call, "input", call.operands[0]);
  const ImageShape pooled = laid_out_as(call.result, pooled_shape(shape));
  return {decode_image("input", call.operands[0], shape), decode_choices(call.operands[1], shape), pooled,
          decode_pixels("result", call.result, pooled)};
}

PoolMove decode_pool_scatter(const Call& call) {
  require_counts(call, /*operands=*/2, /*optional=*/0, /*attributes=*/1);
  const ImageShape shape = decode_unpooled_shape(call, "result", call.result);
  return {decode_image("input", call.operands[0], pooled_shape(shape)), decode_choices(call.operands[1], shape), shape,
          decode_pixels("result", call.result, shape)};
}

GeneralConvolution decode_general_convolution(const Call& call) {
  require_counts(call, /*operands=*/2, /*optional=*/2, kWindowAttributes + 2);
  const Dimensions& filters = filter_dimensions(call.operands[1]);
  const ImageShape input = shape_of("input", call.operands[0], filters[1]);
  require(input.channels > 0, "there must be an input channel");
  auto [window, output] = decode_window(call, input, filters[2], filters[3]);
  output.channels = filters[0];
  return {.input = decode_image("input", call.operands[0], input),
          .output_shape = output,
          .output = decode_pixels("result", call.result, output),
          .window = window,
          .weights = decode_array("weights", call.operands[1], filters),
          .reverse = decode_attribute(call, attribute::kReverse, 1) == 1,
          .bias = decode_bias(call, output.channels),
          .addend = call.operands.size() > 3 ? decode_image("addend", call.operands[3], output) : Image{},
          .activation = decode_activation(call)};
}

Sliding decode_depthwise(const Call& call) {
  require_counts(call, /*operands=*/2, /*optional=*/1, kWindowAttributes + 2);
  const Dimensions& filters = filter_dimensions(call.operands[1]);
  const ImageShape input = shape_of("input", call.operands[0], filters[0]);
  const auto [window, output] = decode_window(call, input, filters[2], filters[3]);
  return {.input = decode_image("input", call.operands[0], input),
          .output_shape = output,
          .output = decode_pixels("result", call.result, output),
          .window = window,
          .weights = decode_array("weights", call.operands[1], {filters[0], 1, filters[2], filters[3]}),
          .reverse = decode_attribute(call, attribute::kReverse, 1) == 1,
          .bias = decode_bias(call, output.channels),
          .activation = decode_activation(call)};
}

Sliding decode_pool(const Call& call) {
  require_counts(call, /*operands=*/1, /*optional=*/0, kWindowAttributes + 4);
  const ImageShape input = decode_unpooled_shape(call, "input", call.operands[0]);
  const auto [window, output] = decode_window(call, input, decode_attribute(call, attribute::kSizeY, kMaxWindow),
                                              decode_attribute(call, attribute::kSizeX, kMaxWindow));
  return {.input = decode_image("input", call.operands[0], input),
          .output_shape = output,
          .output = decode_pixels("result", call.result, output),
          .window = window,
          .reduction = static_cast<Reduction>(
              decode_attribute(call, attribute::kReduction, static_cast<std::size_t>(kLastReduction)))};
}

Dense decode_dense(const Call& call) {
  require_counts(call, /*operands=*/2, /*optional=*/1, /*attributes=*/2);
  const bool transposed = decode_attribute(call, attribute::kTransposed, 1) == 1;
  const Array& input = call.operands[0];
  const Array& weights = call.operands[1];
  require(input.dimensions.size() == 2 && weights.dimensions.size() == 2,
          "the input and the weights must be matrices, not of shapes {} and {}", input.dimensions, weights.dimensions);

  const std::size_t batch = input.dimensions[0];
  const std::size_t inputs = weights.dimensions[transposed ? 1 : 0];
  const std::size_t outputs = weights.dimensions[transposed ? 0 : 1];
  require(inputs > 0, "there must be an input");
  return {.batch = batch,
          .inputs = inputs,
          .outputs = outputs,
          .input = decode_array("input", input, {batch, inputs}),
          .weights = decode_array("weights", weights, weights.dimensions),
          .bias = decode_bias(call, outputs),
          .output = decode_array("result", call.result, {batch, outputs}),
          .activation = decode_activation(call),
          .transposed = transposed};
}

Generators decode_random_draw(const Call& call) {
  Generators generators = decode_generators(call);
  const Element element = call.result.element;
  const Dimensions expected{generators.batch, generators.steps, generators.streams * elements_per_word(element)};
  require(call.result.dimensions == expected, "the result must have shape {}, not {}", expected,
          call.result.dimensions);
  if (element == Element::kF32) generators.draw = Draw::kFloat32;
  if (element == Element::kF64) generators.draw = Draw::kFloat64;
  return generators;
}

Generators decode_random_skip(const Call& call) {
  const Generators generators = decode_generators(call);
  require(call.result.element == Element::kI64 && call.result.dimensions == call.operands[0].dimensions,
          "the result must be like the states");
  return generators;
}

}  // namespace offload::kernels
