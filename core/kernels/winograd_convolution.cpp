#include "core/kernels/winograd_convolution.h"

#include <algorithm>

#include "core/kernels/machine.h"
#include "core/kernels/panel_product.h"
#include "core/kernels/scratch.h"
#include "core/kernels/winograd_steps.h"
#include "core/kernels/winograd_transforms.h"

namespace offload::kernels {
namespace {

// What the last-level cache can be counted on to hold: 10 MiB.
constexpr std::size_t kMaxSharedFloats = (std::size_t{10} << 20) / sizeof(float);

// With fewer, the weights would have to come from that cache faster than it can deliver them.
constexpr std::size_t kMinBatchTiles = 24;

// With fewer, the worker that takes the last batch keeps the others waiting for too large a part of the time.
constexpr std::size_t kMinBatchesPerWorker = 4;

// One point's weights for a slice and a panel must stay in the level 1 cache while the tiles stream past.
constexpr std::size_t kMaxSliceChannels = 128;

void run_sharing_weights(const WinogradSteps& steps, const Partition& batches, const Workers& workers) {
  const std::size_t slices = steps.slices();
  const std::size_t shared_size = steps.panels() * slices * steps.weights_size();
  const std::size_t private_size = steps.inputs_size() + steps.products_size();
  const Scratch scratch(shared_size + workers.count() * private_size);
  const auto weights = [&](std::size_t panel, std::size_t slice) {
    return scratch.data() + (panel * slices + slice) * steps.weights_size();
  };

  workers.for_each(steps.panels() * slices, [&](std::size_t task, std::size_t /*worker*/) {
    steps.transform_weights(task % slices, task / slices, weights(task / slices, task % slices));
  });
  workers.for_each(batches.parts(), [&](std::size_t task, std::size_t worker) {
    const Range batch = batches[task];
    float* products = scratch.data() + shared_size + worker * private_size;
    float* inputs = products + steps.products_size();
    for (std::size_t block = 0; block < steps.input_blocks(); ++block) {
      steps.transform_inputs(batch, block, inputs);
    }
    for (std::size_t panel = 0; panel < steps.panels(); ++panel) {
      for (std::size_t slice = 0; slice < slices; ++slice) {
        steps.multiply(batch, slice, inputs, weights(panel, slice), products);
      }
      steps.finish(batch, panel, products);
    }
  });
}

void run_sharing_inputs(const WinogradSteps& steps, const Partition& batches, const Workers& workers) {
  // A round has more than one batch only if there are too few panels to keep the workers busy.
  const auto rounds = Partition::at_most({0, batches.parts()}, ceil_div(workers.count(), steps.panels()));
  const std::size_t shared_size = rounds.largest() * steps.inputs_size();
  const std::size_t private_size = steps.weights_size() + steps.products_size();
  const Scratch scratch(shared_size + workers.count() * private_size);
  const auto inputs = [&](std::size_t slot) { return scratch.data() + slot * steps.inputs_size(); };

  for (std::size_t r = 0; r < rounds.parts(); ++r) {
    const Range round = rounds[r];
    workers.for_each(round.size() * steps.input_blocks(), [&](std::size_t task, std::size_t /*worker*/) {
      const std::size_t slot = task / steps.input_blocks();
      steps.transform_inputs(batches[round.begin + slot], task % steps.input_blocks(), inputs(slot));
    });
    workers.for_each(round.size() * steps.panels(), [&](std::size_t task, std::size_t worker) {
      const std::size_t slot = task / steps.panels();
      const std::size_t panel = task % steps.panels();
      const Range batch = batches[round.begin + slot];
      float* weights = scratch.data() + shared_size + worker * private_size;
      float* products = weights + steps.weights_size();
      for (std::size_t slice = 0; slice < steps.slices(); ++slice) {
        steps.transform_weights(slice, panel, weights);
        // Workers take tasks in turn, as a rule, which says what this one will need after its last slice.
        const Submatrix upcoming = slice + 1 < steps.slices() ? steps.raw_weights(slice + 1, panel)
                                                              : steps.raw_weights(0, panel + workers.count());
        steps.multiply(batch, slice, inputs(slot), weights, products, upcoming);
      }
      steps.finish(batch, panel, products);
    });
  }
}

}  // namespace

WinogradPlan plan_winograd(const Convolution& convolution, std::size_t workers) {
  const RegisterTile registers = register_tile();
  const std::size_t tiles = TileGrid(convolution).size();
  const std::size_t inputs = round_up(convolution.input_shape.channels, kChannelBlock);
  const std::size_t outputs = round_up(convolution.output_shape.channels, registers.columns);

  // A worker has two things to keep in its level 2 cache, and each gets half.
  const auto rows_in_cache = [](std::size_t columns) { return l2_cache_floats() / 2 / (kPoints * columns); };
  const auto whole_groups = [&](std::size_t limit) { return std::max(limit - limit % registers.rows, kMinBatchTiles); };

  const std::size_t max_slice = std::clamp(rows_in_cache(registers.columns), kChannelBlock, kMaxSliceChannels);
  const std::size_t slices = ceil_div(inputs, round_up(max_slice, kChannelBlock));
  const std::size_t slice_channels = round_up(ceil_div(inputs, slices), kChannelBlock);

  const std::size_t private_batch = whole_groups(std::min(rows_in_cache(inputs), 2 * kMinBatchTiles));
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

void convolve_by_winograd(const Convolution& convolution, const WinogradPlan& plan, const Workers& workers) {
  const auto batches = Partition::at_most({0, TileGrid(convolution).size()}, plan.max_batch_tiles);
  const WinogradSteps steps(convolution, batches.largest(), plan.slice_channels);
  switch (plan.shared) {
    case SharedOperand::kWeights:
      return run_sharing_weights(steps, batches, workers);
    case SharedOperand::kInputs:
      return run_sharing_inputs(steps, batches, workers);
  }
}

}  // namespace offload::kernels
