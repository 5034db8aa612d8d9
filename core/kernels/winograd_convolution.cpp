#include "core/kernels/winograd_convolution.h"

#include <algorithm>

#include "core/kernels/machine.h"
#include "core/kernels/panel_product.h"
#include "core/kernels/scratch.h"
#include "core/kernels/winograd_steps.h"
#include "core/kernels/winograd_transforms.h"

namespace offload::kernels {
namespace {

void run_sharing_weights(const WinogradSteps& steps, const Partition& batches, const Workers& workers) {
  const std::size_t slices = steps.slices();
  const std::size_t shared_size = steps.panels() * slices * steps.weights_size();
  const std::size_t private_size = slices * steps.inputs_size() + steps.products_size();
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
    for (std::size_t slice = 0; slice < slices; ++slice) {
      steps.transform_inputs(batch, slice, inputs + slice * steps.inputs_size());
    }
    for (std::size_t panel = 0; panel < steps.panels(); ++panel) {
      for (std::size_t slice = 0; slice < slices; ++slice) {
        steps.multiply(batch, slice, inputs + slice * steps.inputs_size(), weights(panel, slice), products);
      }
      steps.finish(batch, panel, products);
    }
  });
}

void run_sharing_inputs(const WinogradSteps& steps, const Partition& batches, const Workers& workers) {
  // A round has more than one batch only if there are too few panels to keep the workers busy.
  const auto rounds = Partition::at_most({0, batches.parts()}, ceil_div(workers.count(), steps.panels()));
  const std::size_t slices = steps.slices();
  const std::size_t shared_size = rounds.largest() * slices * steps.inputs_size();
  const std::size_t private_size = steps.weights_size() + steps.products_size();
  const Scratch scratch(shared_size + workers.count() * private_size);
  const auto inputs = [&](std::size_t slot, std::size_t slice) {
    return scratch.data() + (slot * slices + slice) * steps.inputs_size();
  };

  for (std::size_t r = 0; r < rounds.parts(); ++r) {
    const Range round = rounds[r];
    workers.for_each(round.size() * slices, [&](std::size_t task, std::size_t /*worker*/) {
      const std::size_t slot = task / slices;
      steps.transform_inputs(batches[round.begin + slot], task % slices, inputs(slot, task % slices));
    });
    workers.for_each(round.size() * steps.panels(), [&](std::size_t task, std::size_t worker) {
      const std::size_t slot = task / steps.panels();
      const std::size_t panel = task % steps.panels();
      const Range batch = batches[round.begin + slot];
      float* weights = scratch.data() + shared_size + worker * private_size;
      float* products = weights + steps.weights_size();
      for (std::size_t slice = 0; slice < slices; ++slice) {
        steps.transform_weights(slice, panel, weights);
        steps.multiply(batch, slice, inputs(slot, slice), weights, products);
      }
      steps.finish(batch, panel, products);
    });
  }
}

}  // namespace

WinogradPlan plan_winograd(const Convolution& convolution, std::size_t /*workers*/) {
  const std::size_t inputs = round_up(convolution.input_shape.channels, kChannelBlock);
  if (inputs * convolution.output_shape.channels <= 128 * 256) {
    return {SharedOperand::kWeights, 24, std::min<std::size_t>(inputs, 256)};
  }
  return {SharedOperand::kInputs, 102, std::min<std::size_t>(inputs, 64)};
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
