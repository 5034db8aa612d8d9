#include "core/kernels/channel_sums/channel_sums.h"

#include <array>
#include <vector>

namespace offload::kernels {
namespace {

template <class Number>
using Block = std::array<Number, kChannelBlock>;

// Runs this long are summed in single precision, and their sums in double.
constexpr std::size_t kRunPixels = 64;

// Memory is the limit here, so the vectors that the C++ compiler finds by itself are wide enough.
Block<double> sum_pixels(const float* values, std::size_t pixels) {
  Block<double> total{};
  for (std::size_t run = 0; run < ceil_div(pixels, kRunPixels); ++run) {
    Block<float> sum{};
    for (std::size_t left = piece(run, kRunPixels, pixels).size(); left > 0; --left, values += kChannelBlock) {
#pragma GCC unroll 16
      for (std::size_t c = 0; c < kChannelBlock; ++c) sum[c] += values[c];
    }
    for (std::size_t c = 0; c < kChannelBlock; ++c) total[c] += sum[c];
  }
  return total;
}

}  // namespace

void sum_channels(const ChannelSums& sums, const Workers& workers) {
  const ImageShape& shape = sums.image.shape;
  std::vector<Block<double>> planes(shape.batch * shape.blocks());
  workers.limited_to_stream(shape.size()).for_each(planes.size(), [&](std::size_t plane, std::size_t /*worker*/) {
    planes[plane] = sum_pixels(sums.image.values + plane * shape.plane_size() * kChannelBlock, shape.plane_size());
  });

  for (std::size_t c = 0; c < shape.channels; ++c) {
    double total = 0;
    for (std::size_t image = 0; image < shape.batch; ++image) {
      total += planes[image * shape.blocks() + c / kChannelBlock][c % kChannelBlock];
    }
    sums.output[c] = static_cast<float>(total);
  }
}

}  // namespace offload::kernels
