#include "core/kernels/conv3x3/convolution.h"

#include <algorithm>

#include "core/kernels/conv3x3/direct_convolution.h"
#include "core/kernels/conv3x3/few_bits.h"
#include "core/kernels/conv3x3/tiles.h"
#include "core/kernels/conv3x3/winograd_convolution.h"

namespace offload::kernels {
namespace {

void clear_unused_images(const Convolution& convolution) {
  const Image input{convolution.input_shape, convolution.input};
  const std::size_t size = convolution.output_shape.offset(1, 0, 0, 0);
  for (std::size_t image = 0; image < input.shape.batch; ++image) {
    if (input.is_zero(image)) std::fill_n(convolution.output + image * size, size, 0.0F);
  }
}

}  // namespace

void convolve(const Convolution& convolution, const Workers& workers) {
  if (convolution.output_shape.size() == 0) {
    return;
  }
  const std::size_t inputs = convolution.input_shape.channels;
  const std::size_t outputs = TileGrid(convolution).size() * kTilePixels * convolution.output_shape.channels;
  const Workers team = workers.limited_to(static_cast<double>(outputs) * static_cast<double>(inputs * kFilterTaps));
  if (inputs <= kMaxDirectChannels || has_filter_of_few_bits(convolution)) {
    convolve_directly(convolution, team);
  } else {
    convolve_by_winograd(convolution, plan_winograd(convolution, team.count()), team);
  }
  if (convolution.skip_unused) clear_unused_images(convolution);
}

}  // namespace offload::kernels
