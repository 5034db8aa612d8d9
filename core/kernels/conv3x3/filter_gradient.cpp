#include "core/kernels/conv3x3/filter_gradient.h"

#include <algorithm>
#include <functional>
#include <vector>

#include "core/kernels/conv3x3/few_bits.h"
#include "core/kernels/conv3x3/filter_share.h"
#include "core/kernels/conv3x3/tiles.h"
#include "core/kernels/support/scratch.h"

namespace offload::kernels {
namespace {

// Up to this many, transforming a tile costs more than it saves.
constexpr std::size_t kMaxDirectInputs = 2;

// Where the channels give too few shares for the workers, the tiles are cut into segments too, whose sums are added
// afterwards. That changes the rounding, so the cut does not look at how many workers there really are.
constexpr std::size_t kSharesWanted = 32;
constexpr std::size_t kMinSegmentTiles = 128;

constexpr std::size_t kFloatsPerAddition = 4096;

// Adds `count` arrays, which follow each other at `terms`, to one of the same size.
void add_in_order(const float* terms, std::size_t count, std::size_t size, float* sums, const Workers& workers) {
  const Workers team = workers.limited_to_stream(count * size);
  team.for_each(ceil_div(size, kFloatsPerAddition), [&](std::size_t task, std::size_t /*worker*/) {
    const auto [begin, end] = piece(task, kFloatsPerAddition, size);
    for (std::size_t i = 0; i < count; ++i) {
      std::transform(sums + begin, sums + end, terms + i * size + begin, sums + begin, std::plus());
    }
  });
}

}  // namespace

void compute_filter_gradient(const FilterGradient& gradient, const Workers& workers) {
  const std::size_t size = gradient.cotangent.shape.channels * gradient.input_shape.channels * kFilterTaps;
  std::vector<std::size_t> images;
  for (std::size_t image = 0; image < gradient.input_shape.batch; ++image) {
    if (!gradient.skip_unused || !gradient.cotangent.is_zero(image)) images.push_back(image);
  }
  if (images.empty()) {
    std::fill_n(gradient.output, size, 0.0F);
    return;
  }
  const std::size_t tiles = TileGrid(gradient.cotangent.shape).size() / gradient.input_shape.batch * images.size();
  const Workers team = workers.limited_to(static_cast<double>(tiles * kTilePixels) * static_cast<double>(size));

  const auto inputs = Partition::at_most({0, gradient.input_shape.blocks()}, kMaxShareBlocks);
  const auto outputs = Partition::at_most({0, gradient.cotangent.shape.blocks()}, kMaxShareBlocks);
  const std::size_t per_segment = inputs.parts() * outputs.parts();
  const Partition segments({0, tiles},
                           std::clamp<std::size_t>(tiles / kMinSegmentTiles, 1, ceil_div(kSharesWanted, per_segment)));
  const auto share = [&](std::size_t task) {
    return FilterShare(gradient, images, segments[task / per_segment], inputs[task % inputs.parts()],
                       outputs[task % per_segment / inputs.parts()]);
  };

  const bool is_direct = gradient.input_shape.channels <= kMaxDirectInputs || has_operands_of_few_bits(gradient);

  // The first share is the largest in every way, and the first segment's sums go straight to the output.
  const std::size_t private_size = share(0).scratch_size();
  const Scratch scratch(team.count() * private_size + (segments.parts() - 1) * size);
  float* const later_sums = scratch.data() + team.count() * private_size;
  team.for_each(segments.parts() * per_segment, [&](std::size_t task, std::size_t worker) {
    const std::size_t segment = task / per_segment;
    float* const sums = segment == 0 ? gradient.output : later_sums + (segment - 1) * size;
    if (is_direct) return share(task).compute_directly(sums);
    share(task).compute_by_winograd(scratch.data() + worker * private_size, sums);
  });
  add_in_order(later_sums, segments.parts() - 1, size, gradient.output, team);
}

}  // namespace offload::kernels
