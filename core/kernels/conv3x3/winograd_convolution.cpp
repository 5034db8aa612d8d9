#include "core/kernels/conv3x3/winograd_convolution.h"

#include <algorithm>

#include "core/kernels/common/panel_product.h"
#include "core/kernels/conv3x3/winograd_steps.h"
#include "core/kernels/conv3x3/winograd_transforms.h"
#include "core/kernels/support/machine.h"

namespace offload::kernels {
namespace {

// One point's weights for a slice and a panel must stay in the level 1 cache while the tiles stream past.
constexpr std::size_t kMaxSliceChannels = 128;

}  // namespace

ProductPlan plan_winograd(const Convolution& convolution, std::size_t workers) {
  const RegisterTile registers = register_tile();
  const std::size_t tiles = TileGrid(convolution).size();
  const std::size_t inputs = round_up(convolution.input_shape.channels, kChannelBlock);
  const std::size_t outputs = round_up(convolution.output_shape.channels, registers.columns);

  // A worker has two things to keep in its level 2 cache, and each gets half.
  const auto rows_in_cache = [](std::size_t columns) { return l2_cache_floats() / 2 / (kPoints * columns); };

  const std::size_t max_slice = std::clamp(rows_in_cache(registers.columns), kChannelBlock, kMaxSliceChannels);
  const std::size_t slices = ceil_div(inputs, round_up(max_slice, kChannelBlock));
  const std::size_t slice_channels = round_up(ceil_div(inputs, slices), kChannelBlock);

  const std::size_t private_batch = whole_groups(std::min(rows_in_cache(inputs), 2 * kMinBatchRows));
  if (kPoints * inputs * outputs <= kMaxSharedFloats / 2 && tiles >= kMinBatchesPerWorker * workers * private_batch) {
    return {SharedOperand::kWeights, private_batch, slice_channels};
  }

  // The weights are transformed anew for each batch, so it is as large as the caches allow, and leaves each worker a
  // task.
  const std::size_t batches_wanted = ceil_div(workers, outputs / registers.columns);
  const std::size_t shared_batch =
      whole_groups(std::min({rows_in_cache(registers.columns), kMaxSharedFloats / (kPoints * inputs),
                             round_up(ceil_div(tiles, batches_wanted), registers.rows)}));
  return {SharedOperand::kInputs, shared_batch, slice_channels};
}

void convolve_by_winograd(const Convolution& convolution, const ProductPlan& plan, const Workers& workers) {
  const auto batches = Partition::at_most({0, TileGrid(convolution).size()}, plan.max_batch_rows);
  const WinogradSteps steps(convolution, batches.largest(), plan.slice_channels);
  run_product(steps, plan.shared, batches, workers);
}

}  // namespace offload::kernels
