#include "core/kernels/common/product_schedule.h"

#include <algorithm>

#include "core/kernels/common/panel_product.h"
#include "core/kernels/support/scratch.h"

namespace offload::kernels {
namespace {

std::array<Submatrix, 2> needed_after(const ProductSteps& steps, Range batch, std::size_t panel, std::size_t slice) {
  return slice + 1 == steps.slices() ? steps.finish_operands(batch, panel) : std::array<Submatrix, 2>{};
}

void run_sharing_weights(const ProductSteps& steps, const Partition& batches, const Workers& workers) {
  const std::size_t slices = steps.slices();
  const std::size_t shared_size = steps.panels() * slices * steps.weights_size();
  const std::size_t private_size = steps.inputs_size() + steps.products_size();
  const Scratch scratch(shared_size + workers.count() * private_size);
  const auto weights = [&](std::size_t panel, std::size_t slice) {
    return scratch.data() + (panel * slices + slice) * steps.weights_size();
  };

  workers.for_each(steps.panels() * slices, [&](std::size_t task, std::size_t /*worker*/) {
    steps.prepare_weights(task % slices, task / slices, weights(task / slices, task % slices));
  });
  workers.for_each(batches.parts(), [&](std::size_t task, std::size_t worker) {
    const Range batch = batches[task];
    float* products = scratch.data() + shared_size + worker * private_size;
    float* inputs = products + steps.products_size();
    for (std::size_t part = 0; part < steps.input_parts(); ++part) {
      steps.prepare_inputs(batch, part, inputs);
    }
    for (std::size_t panel = 0; panel < steps.panels(); ++panel) {
      for (std::size_t slice = 0; slice < slices; ++slice) {
        steps.multiply(batch, slice, inputs, weights(panel, slice), products, needed_after(steps, batch, panel, slice));
      }
      steps.finish(batch, panel, products);
    }
  });
}

void run_sharing_inputs(const ProductSteps& steps, const Partition& batches, const Workers& workers) {
  // A round has more than one batch only if there are too few panels to keep the workers busy.
  const auto rounds = Partition::at_most({0, batches.parts()}, ceil_div(workers.count(), steps.panels()));
  const std::size_t shared_size = rounds.largest() * steps.inputs_size();
  const std::size_t private_size = steps.weights_size() + steps.products_size();
  const Scratch scratch(shared_size + workers.count() * private_size);
  const auto inputs = [&](std::size_t slot) { return scratch.data() + slot * steps.inputs_size(); };

  for (std::size_t r = 0; r < rounds.parts(); ++r) {
    const Range round = rounds[r];
    workers.for_each(round.size() * steps.input_parts(), [&](std::size_t task, std::size_t /*worker*/) {
      const std::size_t slot = task / steps.input_parts();
      steps.prepare_inputs(batches[round.begin + slot], task % steps.input_parts(), inputs(slot));
    });
    workers.for_each(round.size() * steps.panels(), [&](std::size_t task, std::size_t worker) {
      const std::size_t slot = task / steps.panels();
      const std::size_t panel = task % steps.panels();
      const Range batch = batches[round.begin + slot];
      float* weights = scratch.data() + shared_size + worker * private_size;
      float* products = weights + steps.weights_size();
      for (std::size_t slice = 0; slice < steps.slices(); ++slice) {
        steps.prepare_weights(slice, panel, weights);
        // Workers take tasks in turn, as a rule, which says what this one will need after its last slice.
        const Submatrix upcoming = slice + 1 < steps.slices() ? steps.raw_weights(slice + 1, panel)
                                                              : steps.raw_weights(0, panel + workers.count());
        const auto [output, addend] = needed_after(steps, batch, panel, slice);
        steps.multiply(batch, slice, inputs(slot), weights, products, std::array{output, addend, upcoming});
      }
      steps.finish(batch, panel, products);
    });
  }
}

}  // namespace

std::size_t whole_groups(std::size_t limit) { return std::max(limit - limit % register_tile().rows, kMinBatchRows); }

void run_product(const ProductSteps& steps, SharedOperand shared, const Partition& batches, const Workers& workers) {
  switch (shared) {
    case SharedOperand::kWeights:
      return run_sharing_weights(steps, batches, workers);
    case SharedOperand::kInputs:
      return run_sharing_inputs(steps, batches, workers);
  }
}

}  // namespace offload::kernels
