#include "core/kernels/dense/transposed_dense.h"

#include <algorithm>
#include <array>

#include "core/kernels/common/epilogue.h"
#include "core/kernels/common/panel_product.h"
#include "core/kernels/common/transpose.h"
#include "core/kernels/support/scratch.h"

namespace offload::kernels {
namespace {

// Whole register tiles and whole blocks, and few enough rows of weights to stay in a cache from one panel to the next.
constexpr std::size_t kOutputsPerTask = 48;

// Makes each input vector a column of a panel, and fills the last panel up with zeros.
void pack_panels(const Dense& dense, std::size_t columns, float* panels) {
  for (std::size_t block = 0; block * kChannelBlock < round_up(dense.batch, columns); ++block) {
    const Range vectors = piece(block, kChannelBlock, dense.batch);
    const std::size_t first = block * kChannelBlock;
    interleave_channels({vectors.size(), dense.inputs, dense.inputs}, dense.input + vectors.begin * dense.inputs,
                        panels + first / columns * columns * dense.inputs + first % columns, columns);
  }
}

// As many tasks for each worker, of whole register tiles.
Partition tiles_by_task(const Dense& dense, std::size_t tile_rows, std::size_t workers) {
  const std::size_t tiles = ceil_div(dense.outputs, tile_rows);
  return {{0, tiles}, round_up(ceil_div(tiles, kOutputsPerTask / tile_rows), workers)};
}

// `products` has a row for each of the outputs, and a column for each vector from the first.
void finish_panel(const Dense& dense, Range outputs, Range vectors, const float* products, std::size_t columns) {
  std::array<float, kChannelBlock * kOutputsPerTask> sums{};
  for (std::size_t first = 0; first < vectors.size(); first += kChannelBlock) {
    const std::size_t count = std::min(kChannelBlock, vectors.size() - first);
    deinterleave_channels({count, kOutputsPerTask, outputs.size()}, products + first, sums.data(), columns);
    finish_rows({dense.bias, outputs, dense.activation}, sums.data(),
                dense.output + (vectors.begin + first) * dense.outputs + outputs.begin,
                {count, kOutputsPerTask, dense.outputs});
  }
}

}  // namespace

// The weights are the left operand here, so they stream through once, in place and along their rows.
void apply_transposed_dense(const Dense& dense, const Workers& workers) {
  const std::size_t tile_rows = register_tile().rows;
  const std::size_t columns = register_tile().columns;
  const std::size_t panels_size = round_up(dense.batch, columns) * dense.inputs;
  const Scratch scratch(panels_size + workers.count() * kOutputsPerTask * columns);
  pack_panels(dense, columns, scratch.data());

  const Partition tasks = tiles_by_task(dense, tile_rows, workers.count());
  workers.for_each(tasks.parts(), [&](std::size_t task, std::size_t worker) {
    const Range outputs{tasks[task].begin * tile_rows, std::min(tasks[task].end * tile_rows, dense.outputs)};
    float* const products = scratch.data() + panels_size + worker * kOutputsPerTask * columns;
    for (std::size_t panel = 0; panel * columns < dense.batch; ++panel) {
      multiply_rows({.left = dense.weights + outputs.begin * dense.inputs,
                     .rows = outputs.size(),
                     .panel = scratch.data() + panel * columns * dense.inputs,
                     .depth = dense.inputs,
                     .result = products,
                     .accumulate = false});
      finish_panel(dense, outputs, piece(panel, columns, dense.batch), products, columns);
    }
  });
}

}  // namespace offload::kernels
