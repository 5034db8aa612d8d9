#include "core/kernels/conv3x3/descriptors.h"

#include "core/kernels/pooling/pooling.h"

namespace offload::kernels {
namespace {

bool suits(const ir::Convolution& op, const Fusion& fusion) {
  return op.groups == 1 && is_square(op.window, kFilterSize, 1, kMaxPadding) && fusion.is_of_floats();
}

Attributes geometry_of(const ir::Convolution& op) {
  return Attributes().padding(op.window).set("reverse", op.reversed);
}

Replacement select_convolution(Fusion& fusion) {
  const auto* op = fusion.head().as<ir::Convolution>();
  if (!op || !suits(*op, fusion)) return {};
  const std::optional<ir::ValueId> bias = fusion.absorb_bias(kChannels);
  Attributes attributes = geometry_of(*op).set("activation", fusion.absorb_rectifier());
  attributes.set("max_pool", fusion.absorb_pooling());
  return [=, in = fusion.head().operands, type = fusion.type()](const CallSite& site) {
    ir::Values operands = {site[in[0]], site[in[1]]};
    if (bias) operands.push_back(site.b.flatten(site[*bias]));
    return site.call(kConv3x3.target, attributes, type, operands);
  };
}

Replacement select_input_gradient(Fusion& fusion) {
  const auto* op = fusion.head().as<ir::ConvolutionInput>();
  if (!op || !suits(op->forward, fusion)) return {};
  const ir::Values in = fusion.head().operands;
  Attributes attributes = geometry_of(op->forward).set("skip_unused", fusion.absorb_unused_images(in[0]));
  const Fusion::Mask mask = fusion.absorb_mask();
  attributes.set("activation", mask.activation);
  return [=, type = fusion.type()](const CallSite& site) {
    ir::Values operands = {site[in[0]], site[in[1]]};
    if (mask.tested) operands.push_back(site.b.reshape(site[*mask.tested], type.shape));
    return site.call(kConv3x3Input.target, attributes, type, operands);
  };
}

Replacement select_filter_gradient(Fusion& fusion) {
  const auto* op = fusion.head().as<ir::ConvolutionFilter>();
  if (!op || !suits(op->forward, fusion)) return {};
  const ir::Values in = fusion.head().operands;
  const std::optional<ir::ValueId> unmasked = match_unused_images(fusion.graph(), in[0], in[1]);
  const Attributes attributes = geometry_of(op->forward).set("skip_unused", unmasked.has_value());
  return [=, type = fusion.type()](const CallSite& site) {
    return site.call(kConv3x3Filter.target, attributes, type, {site[unmasked.value_or(in[0])], site[in[1]]});
  };
}

std::size_t output_extent(std::size_t input, std::size_t padding) {
  require(input > 0 && input + padding >= kFilterSize, "an image of extent {} with padding {} is too small", input,
          padding);
  return input + padding - kFilterSize + 1;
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
  const std::size_t top = decode_attribute(call, "pad_top", kMaxPadding);
  const std::size_t bottom = decode_attribute(call, "pad_bottom", kMaxPadding);
  const std::size_t left = decode_attribute(call, "pad_left", kMaxPadding);
  const std::size_t right = decode_attribute(call, "pad_right", kMaxPadding);

  const ImageShape from = shape_of("input", input, filter_dimensions(weights)[1]);
  const ImageShape to{from.layout, from.batch, weights.dimensions[0], output_extent(from.height, top + bottom),
                      output_extent(from.width, left + right)};
  require(from.channels > 0, "there must be an input channel");
  return {.input = from,
          .output = to,
          .weights = decode_array("weights", weights, {to.channels, from.channels, kFilterSize, kFilterSize}),
          .pad_top = top,
          .pad_left = left,
          .reverse = decode_flag(call, "reverse")};
}

}  // namespace

Convolution decode_convolution(const Call& call) {
  require_counts(call, /*operands=*/2, /*optional=*/1, kGeometryAttributes + 2);
  const Geometry geometry = decode_geometry(call, call.operands[0], call.operands[1]);
  const auto pooling = decode_choice(call, "max_pool", kLastPooling);
  const bool max_pool = pooling != Pooling::kNone;
  const ImageShape output = laid_out_as(call.result(), max_pool ? pooled_shape(geometry.output) : geometry.output);
  return {.input_shape = geometry.input,
          .output_shape = output,
          .input = decode_pixels("input", call.operands[0], geometry.input),
          .weights = geometry.weights,
          .bias = decode_bias(call, output.channels),
          .output = decode_pixels("result", call.result(), output),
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
  const Geometry geometry = decode_geometry(call, call.result(), call.operands[1]);
  const Image cotangent = decode_image("cotangent", call.operands[0], geometry.output);
  require(cotangent.shape.channels > 0, "there must be an output channel");
  const Activation activation = decode_activation(call);
  const bool is_masked = call.operands.size() > 2;
  require(is_masked == (activation != Activation::kNone), "a mask and an activation need each other");
  return {.input_shape = cotangent.shape,
          .output_shape = geometry.input,
          .input = cotangent.values,
          .weights = geometry.weights,
          .output = decode_pixels("result", call.result(), geometry.input),
          .pad_top = kFilterSize - 1 - geometry.pad_top,
          .pad_left = kFilterSize - 1 - geometry.pad_left,
          .reverse = !geometry.reverse,
          .activation = activation,
          .transposed = true,
          .mask = is_masked ? decode_image("mask", call.operands[2], geometry.input) : Image{},
          .skip_unused = decode_flag(call, "skip_unused")};
}

FilterGradient decode_filter_gradient(const Call& call) {
  require_counts(call, /*operands=*/2, /*optional=*/0, kGeometryAttributes + 1);
  const Geometry geometry = decode_geometry(call, call.operands[0], call.result());
  require(geometry.output.size() > 0, "the cotangent must not be empty");
  return {.input_shape = geometry.input,
          .input = decode_pixels("input", call.operands[0], geometry.input),
          .cotangent = decode_image("cotangent", call.operands[1], geometry.output),
          .output = geometry.weights,
          .pad_top = geometry.pad_top,
          .pad_left = geometry.pad_left,
          .reverse = geometry.reverse,
          .skip_unused = decode_flag(call, "skip_unused")};
}

constinit const Descriptor kConv3x3 = {
    .target = "offload_conv3x3",
    .select = select_convolution,
    .run = decode_and_run<decode_convolution, convolve>,
    .image_operands = 0b001,
    .gives_image = true,
    .batched_operands = 0b001,
};

constinit const Descriptor kConv3x3Input = {
    .target = "offload_conv3x3_input",
    .select = select_input_gradient,
    .run = decode_and_run<decode_input_gradient, convolve>,
    .image_operands = 0b101,
    .gives_image = true,
    .batched_operands = 0b101,
};

constinit const Descriptor kConv3x3Filter = {
    .target = "offload_conv3x3_filter",
    .select = select_filter_gradient,
    .run = decode_and_run<decode_filter_gradient, compute_filter_gradient>,
    .image_operands = 0b11,
    .batched_operands = 0b11,
    .sums_batch = true,
};

}  // namespace offload::kernels
