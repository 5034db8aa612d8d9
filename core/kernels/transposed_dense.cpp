#include "core/kernels/transposed_dense.h"

#include <algorithm>
#include <array>

#include "core/kernels/epilogue.h"
#include "core/kernels/panel_product.h"
#include "core/kernels/scratch.h"
#include "core/kernels/transpose.h"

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

}  // namespace

// The weights are the left operand here, so they stream through once, in place and along their rows.
void apply_transposed_dense(const Dense& dense, const Workers& workers) {
  const std::size_t columns = register_tile().columns;
  const std::size_t panels_size = round_up(dense.batch, columns) * dense.inputs;
  const Scratch scratch(panels_size + workers.count() * kOutputsPerTask * columns);
  pack_panels(dense, columns, scratch.data());

  workers.for_each(ceil_div(dense.outputs, kOutputsPerTask), [&](std::size_t task, std::size_t worker) {
    const Range outputs = piece(task, kOutputsPerTask, dense.outputs);
    float* const products = scratch.data() + panels_size + worker * kOutputsPerTask * columns;
    for (std::size_t first = 0; first < dense.batch; first += columns) {
      multiply_rows({.left = dense.weights + outputs.begin * dense.inputs,
                     .rows = outputs.size(),
                     .panel = scratch.data() + first * dense.inputs,
                     .depth = dense.inputs,
                     .result = products,
                     .accumulate = false});
      for (std::size_t vector = first; vector < std::min(first + columns, dense.batch); ++vector) {
        std::array<float, kOutputsPerTask> sums{};
        for (std::size_t i = 0; i < outputs.size(); ++i) sums[i] = products[i * columns + vector - first];
        finish_row({dense.bias, outputs, dense.activation}, sums.data(),
                   dense.output + vector * dense.outputs + outputs.begin);
      }
    }
  });
}

}  // namespace offload::kernels
