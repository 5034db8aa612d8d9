#include "core/kernels/dense/cached_dense.h"

#include "core/kernels/common/blocks.h"
#include "core/kernels/common/epilogue.h"
#include "core/kernels/common/panel_product.h"
#include "core/kernels/support/scratch.h"

namespace offload::kernels {
namespace {

// The weights are read in runs of this many floats, since each run may be on a page of its own.
constexpr std::size_t kStripColumns = 4 * kChannelBlock;

// In place, the rows of a panel would crowd a few sets of the cache.
void copy_panels(const Dense& dense, Range strip, std::size_t columns, float* panels) {
  for (std::size_t row = 0; row < dense.inputs; ++row) {
    const float* const from = dense.weights + row * dense.outputs + strip.begin;
    for (std::size_t first = 0; first < strip.size(); first += columns) {
      copy_padded(from + first, strip.size() - first, columns / kChannelBlock,
                  panels + first * dense.inputs + row * columns);
    }
  }
}

void pack_input(const Dense& dense, const PackedLayout& layout, float* packed) {
  for (std::size_t row = 0; row < dense.batch; ++row) {
    const std::size_t block_stride = layout.offset(row, 1) - layout.offset(row, 0);
    float* to = packed + layout.offset(row, 0);
    for (std::size_t first = 0; first < dense.inputs; first += kChannelBlock, to += block_stride) {
      copy_padded(dense.input + row * dense.inputs + first, dense.inputs - first, 1, to);
    }
  }
}

}  // namespace

void apply_cached_dense(const Dense& dense, const Workers& workers) {
  const std::size_t columns = register_tile().columns;
  const PackedLayout layout(dense.batch, dense.inputs);
  const std::size_t input_size = dense.batch * round_up(dense.inputs, kChannelBlock);
  const std::size_t private_size = dense.inputs * kStripColumns + dense.batch * columns;
  const Scratch scratch(input_size + workers.count() * private_size);
  pack_input(dense, layout, scratch.data());

  workers.for_each(ceil_div(dense.outputs, kStripColumns), [&](std::size_t task, std::size_t worker) {
    const Range strip = piece(task, kStripColumns, dense.outputs);
    float* const panels = scratch.data() + input_size + worker * private_size;
    float* const sums = panels + dense.inputs * kStripColumns;
    copy_panels(dense, strip, columns, panels);

    // Workers take tasks in turn, as a rule.
    const Range next = piece(task + workers.count(), kStripColumns, dense.outputs);
    const Submatrix upcoming{dense.weights, dense.outputs, {0, dense.inputs}, next};
    Prefetcher prefetcher({&upcoming, 1}, layout.steps() * kStripColumns / columns);
    for (std::size_t first = strip.begin; first < strip.end; first += columns) {
      const PanelProduct product{.left = scratch.data(),
                                 .panel = panels + (first - strip.begin) * dense.inputs,
                                 .panel_stride = columns,
                                 .depth = dense.inputs,
                                 .result = sums,
                                 .accumulate = false};
      multiply_panel(layout, product, prefetcher);
      finish_rows({dense.bias, piece(first / columns, columns, dense.outputs), dense.activation}, sums,
                  dense.output + first, {dense.batch, columns, dense.outputs});
    }
  });
}

}  // namespace offload::kernels
