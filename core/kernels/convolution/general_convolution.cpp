#include "core/kernels/convolution/general_convolution.h"

#include <algorithm>

#include "core/kernels/common/panel_product.h"
#include "core/kernels/convolution/general_steps.h"
#include "core/kernels/support/machine.h"

namespace offload::kernels {
namespace {

// One tap's weights for a slice and a panel must stay in the level 1 cache while the pixels stream past.
constexpr std::size_t kMaxTapWeights = 4096;

// With fewer rows to a batch, it waits for weights that are not in the level 2 cache.
constexpr std::size_t kMinStreamingRows = 48;

constexpr std::size_t kMaxPrivateRows = 96;
constexpr std::size_t kMaxSharedRows = 480;

std::size_t pixels_of(const ImageShape& shape) { return shape.batch * shape.plane_size(); }

}  // namespace

ProductPlan plan_general(const GeneralConvolution& convolution, std::size_t workers) {
  const RegisterTile registers = register_tile();
  const auto [taps, channels] = depth_of(convolution);
  const std::size_t rows = pixels_of(convolution.output_shape);
  const std::size_t depth = taps * round_up(channels, kChannelBlock);
  const std::size_t outputs = round_up(convolution.output_shape.channels, registers.columns);

  const std::size_t max_slice = std::min(kMaxTapWeights, l2_cache_floats() / 4 / taps) / registers.columns;
  const std::size_t whole_slice = std::max(max_slice - max_slice % kChannelBlock, kChannelBlock);
  // A little too deep is better than two shallow slices.
  const std::size_t slices = channels <= whole_slice + whole_slice / 4 ? 1 : ceil_div(channels, whole_slice);
  const std::size_t slice_channels = round_up(ceil_div(channels, slices), kChannelBlock);

  const std::size_t private_batch = whole_groups(std::min(l2_cache_floats() / 2 / depth, kMaxPrivateRows));
  const std::size_t max_weights = private_batch >= kMinStreamingRows ? kMaxSharedFloats : l2_cache_floats();
  if (depth * outputs <= max_weights && rows >= kMinBatchesPerWorker * workers * private_batch) {
    return {SharedOperand::kWeights, private_batch, slice_channels};
  }

  // The weights are transposed anew for each batch, so it is large, but leaves each worker a task.
  const std::size_t batches_wanted = ceil_div(workers, outputs / registers.columns);
  const std::size_t shared_batch = whole_groups(
      std::min({kMaxSharedRows, kMaxSharedFloats / depth, round_up(ceil_div(rows, batches_wanted), registers.rows)}));
  return {SharedOperand::kInputs, shared_batch, slice_channels};
}

void convolve_by_plan(const GeneralConvolution& convolution, const ProductPlan& plan, const Workers& workers) {
  const auto batches = Partition::at_most({0, pixels_of(convolution.output_shape)}, plan.max_batch_rows);
  run_product(GeneralSteps(convolution, batches.largest(), plan.slice_channels), plan.shared, batches, workers);
}

void convolve_generally(const GeneralConvolution& convolution, const Workers& workers) {
  if (convolution.output_shape.size() == 0) return;
  const std::size_t products = convolution.input.shape.channels * convolution.window.taps();
  const Workers team =
      workers.limited_to(static_cast<double>(convolution.output_shape.size()) * static_cast<double>(products));
  convolve_by_plan(convolution, plan_general(convolution, team.count()), team);
}

}  // namespace offload::kernels
