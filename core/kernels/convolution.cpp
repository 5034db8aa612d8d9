#include "core/kernels/convolution.h"

#include "core/kernels/direct_convolution.h"
#include "core/kernels/tiles.h"
#include "core/kernels/winograd_convolution.h"

namespace offload::kernels {

void convolve(const Convolution& convolution, const Workers& workers) {
  if (convolution.output_shape.size() == 0) {
    return;
  }
  const std::size_t inputs = convolution.input_shape.channels;
  const std::size_t outputs = TileGrid(convolution).size() * kTilePixels * convolution.output_shape.channels;
  const Workers team = workers.limited_to(static_cast<double>(outputs) * static_cast<double>(inputs * kFilterTaps));
  if (inputs <= kMaxDirectChannels) {
    convolve_directly(convolution, team);
  } else {
    convolve_by_winograd(convolution, plan_winograd(convolution, team.count()), team);
  }
}

}  // namespace offload::kernels
