#include "core/kernels/channel_sums/descriptors.h"

#include <fmt/ranges.h>

namespace offload::kernels {

ChannelSums decode_channel_sums(const Call& call) {
  require_counts(call, /*operands=*/1, /*optional=*/0, /*attributes=*/0);
  const Array& input = call.operands[0];
  require(layout_of(input) == Layout::kBlocked && call.result().dimensions.size() == 1,
          "expected a blocked image and a vector, not shapes {} and {}", input.dimensions, call.result().dimensions);
  const ImageShape shape = shape_of("input", input, call.result().dimensions[0]);
  return {decode_image("input", input, shape), decode_array("result", call.result(), {shape.channels})};
}

constinit const Descriptor kChannelSums = {
    .target = "offload_channel_sums",
    .select = nullptr,
    .run = decode_and_run<decode_channel_sums, sum_channels>,
    .image_operands = 0b1,
};

}  // namespace offload::kernels
