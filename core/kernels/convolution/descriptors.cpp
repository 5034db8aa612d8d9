#include "core/kernels/convolution/descriptors.h"

namespace offload::kernels {
namespace {

Replacement select(Fusion& fusion) {
  const auto* op = fusion.head().as<ir::Convolution>();
  if (!op || op->groups != 1 || !is_within_limits(op->window) || !fusion.is_of_floats()) return {};
  const int64_t channels = fusion.type().size(kChannels);
  if (channels < kMinChannels) return {};
  const std::optional<ir::ValueId> bias = fusion.absorb_bias(kChannels);
  const std::optional<ir::ValueId> addend = fusion.absorb_addend();
  const Attributes attributes =
      Attributes().window(op->window).set("reverse", op->reversed).set("activation", fusion.absorb_rectifier());
  return [=, in = fusion.head().operands, type = fusion.type()](const CallSite& site) {
    ir::Builder& b = site.b;
    ir::Values operands = {site[in[0]], site[in[1]]};
    if (bias || addend)
      operands.push_back(bias ? b.flatten(site[*bias]) : b.broadcast(b.real(type.element, -0.0), {channels}));
    if (addend) operands.push_back(b.reshape(site[*addend], type.shape));
    return site.call(kConvolution.target, attributes, type, operands);
  };
}

}  // namespace

GeneralConvolution decode_general_convolution(const Call& call) {
  require_counts(call, /*operands=*/2, /*optional=*/2, kWindowAttributes + 2);
  const Dimensions& filters = filter_dimensions(call.operands[1]);
  const ImageShape input = shape_of("input", call.operands[0], filters[1]);
  require(input.channels > 0, "there must be an input channel");
  auto [window, output] = decode_window(call, input, filters[2], filters[3]);
  output.channels = filters[0];
  return {.input = decode_image("input", call.operands[0], input),
          .output_shape = output,
          .output = decode_pixels("result", call.result(), output),
          .window = window,
          .weights = decode_array("weights", call.operands[1], filters),
          .reverse = decode_flag(call, "reverse"),
          .bias = decode_bias(call, output.channels),
          .addend = call.operands.size() > 3 ? decode_image("addend", call.operands[3], output) : Image{},
          .activation = decode_activation(call)};
}

constinit const Descriptor kConvolution = {
    .target = "offload_conv",
    .select = select,
    .run = decode_and_run<decode_general_convolution, convolve_generally>,
    .image_operands = 0b1001,
    .gives_image = true,
    .batched_operands = 0b1001,
};

}  // namespace offload::kernels
