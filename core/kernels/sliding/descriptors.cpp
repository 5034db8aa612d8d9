#include "core/kernels/sliding/descriptors.h"

namespace offload::kernels {
namespace {

Replacement select_depthwise(Fusion& fusion) {
  const auto* op = fusion.head().as<ir::Convolution>();
  if (!op || op->groups == 1 || !is_within_limits(op->window) || !fusion.is_of_floats()) return {};
  if (fusion.operand_type(0).size(kChannels) != op->groups || fusion.type().size(kChannels) != op->groups) return {};
  const std::optional<ir::ValueId> bias = fusion.absorb_bias(kChannels);
  const Attributes attributes =
      Attributes().window(op->window).set("reverse", op->reversed).set("activation", fusion.absorb_rectifier());
  return [=, in = fusion.head().operands, type = fusion.type()](const CallSite& site) {
    ir::Values operands = {site[in[0]], site[in[1]]};
    if (bias) operands.push_back(site.b.flatten(site[*bias]));
    return site.call(kDepthwise.target, attributes, type, operands);
  };
}

Replacement select_pool(Fusion& fusion) {
  using enum ir::Function;
  const auto* op = fusion.head().as<ir::ReduceWindow>();
  if (!op || (op->function != kMax && op->function != kAdd) || !is_within_limits(op->window)) return {};
  const ir::Type& type = fusion.type();
  if (!fusion.is_of_floats() || type.rank() != kImageRank || type.size(kChannels) < kMinChannels) return {};
  Attributes attributes = Attributes().window(op->window).set("channels", type.size(kChannels));
  attributes.set("size_x", op->window.size[kWidth]).set("size_y", op->window.size[kHeight]);
  attributes.set("reduction", op->function == kMax ? Reduction::kMaximum : Reduction::kSum);
  return [=, image = fusion.head().operands[0]](const CallSite& site) {
    return site.call(kPool.target, attributes, type, {site[image]});
  };
}

}  // namespace

Sliding decode_depthwise(const Call& call) {
  require_counts(call, /*operands=*/2, /*optional=*/1, kWindowAttributes + 2);
  const Dimensions& filters = filter_dimensions(call.operands[1]);
  const ImageShape input = shape_of("input", call.operands[0], filters[0]);
  const auto [window, output] = decode_window(call, input, filters[2], filters[3]);
  return {.input = decode_image("input", call.operands[0], input),
          .output_shape = output,
          .output = decode_pixels("result", call.result(), output),
          .window = window,
          .weights = decode_array("weights", call.operands[1], {filters[0], 1, filters[2], filters[3]}),
          .reverse = decode_flag(call, "reverse"),
          .bias = decode_bias(call, output.channels),
          .activation = decode_activation(call)};
}

Sliding decode_pool(const Call& call) {
  require_counts(call, /*operands=*/1, /*optional=*/0, kWindowAttributes + 4);
  const ImageShape input = shape_of("input", call.operands[0], call);
  const auto [window, output] = decode_window(call, input, decode_attribute(call, "size_y", kMaxWindow),
                                              decode_attribute(call, "size_x", kMaxWindow));
  return {.input = decode_image("input", call.operands[0], input),
          .output_shape = output,
          .output = decode_pixels("result", call.result(), output),
          .window = window,
          .reduction = decode_choice(call, "reduction", kLastReduction)};
}

constinit const Descriptor kDepthwise = {
    .target = "offload_depthwise_conv",
    .select = select_depthwise,
    .run = decode_and_run<decode_depthwise, slide_window>,
    .image_operands = 0b1,
    .gives_image = true,
    .batched_operands = 0b1,
};

constinit const Descriptor kPool = {
    .target = "offload_pool",
    .select = select_pool,
    .run = decode_and_run<decode_pool, slide_window>,
    .image_operands = 0b1,
    .gives_image = true,
    .batched_operands = 0b1,
};

}  // namespace offload::kernels
