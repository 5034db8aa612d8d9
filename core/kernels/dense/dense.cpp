#include "core/kernels/dense/dense.h"

#include "core/kernels/common/blocks.h"
#include "core/kernels/common/epilogue.h"
#include "core/kernels/common/panel_product.h"
#include "core/kernels/dense/cached_dense.h"
#include "core/kernels/dense/matrix_vector.h"
#include "core/kernels/dense/transposed_dense.h"
#include "core/kernels/support/partition.h"
#include "core/kernels/support/prefetcher.h"
#include "core/kernels/support/scratch.h"

namespace offload::kernels {
namespace {

// Reading a weight from main memory takes about as long as multiplying it with this many vectors.
constexpr std::size_t kMaxPassVectors = 16;

// The weights are read in place, as many rows at once as the hardware's prefetcher can follow, in runs long enough for
// it to get ahead.
constexpr std::size_t kSliceRows = kChannelBlock;
constexpr std::size_t kMaxStripColumns = 2048;

// One pass over the weights. They are cut into strips of panels, one for each task. A task walks down its strip a slice
// of rows at a time, so every sum is taken in order, whatever the number of workers.
class Pass {
 public:
  Pass(const Dense& dense, Range vectors, const Workers& workers)
      : dense_(dense),
        vectors_(vectors),
        workers_(workers),
        slices_(ceil_div(dense.inputs, kSliceRows)),
        panel_columns_(register_tile().columns),
        layout_(vectors.size(), kSliceRows),
        strips_({0, ceil_div(dense.outputs, panel_columns_)},
                round_up(ceil_div(dense.outputs, kMaxStripColumns), workers.count())),
        scratch_(slices_ * slice_input_size() + workers.count() * private_size()) {}

  void run() const {
    pack_input();
    workers_.for_each(strips_.parts(), [&](std::size_t task, std::size_t worker) {
      float* edge = packed_input(slices_) + worker * private_size();
      float* sums = edge + edge_size();
      for (std::size_t slice = 0; slice < slices_; ++slice) multiply(strips_[task], slice, edge, sums);
      finish(strips_[task], sums);
    });
  }

 private:
  [[nodiscard]] Range rows_of(std::size_t slice) const { return piece(slice, kSliceRows, dense_.inputs); }
  [[nodiscard]] Range columns_of(std::size_t panel) const { return piece(panel, panel_columns_, dense_.outputs); }

  [[nodiscard]] std::size_t slice_input_size() const { return vectors_.size() * kSliceRows; }
  [[nodiscard]] std::size_t panel_sums_size() const { return vectors_.size() * panel_columns_; }
  [[nodiscard]] std::size_t edge_size() const { return kSliceRows * panel_columns_; }
  [[nodiscard]] std::size_t private_size() const { return edge_size() + strips_.largest() * panel_sums_size(); }

  [[nodiscard]] float* packed_input(std::size_t slice) const { return scratch_.data() + slice * slice_input_size(); }

  void pack_input() const {
    for (std::size_t row = 0; row < vectors_.size(); ++row) {
      const float* vector = dense_.input + (vectors_.begin + row) * dense_.inputs;
      const std::size_t offset = layout_.offset(row, 0);
      for (std::size_t slice = 0; slice < slices_; ++slice) {
        copy_padded(vector + rows_of(slice).begin, rows_of(slice).size(), 1, packed_input(slice) + offset);
      }
    }
  }

  // A panel that the matrix's edge cuts short is copied to `edge`, since the product would read past it.
  void multiply(Range strip, std::size_t slice, float* edge, float* sums) const {
    const Range rows = rows_of(slice);
    Prefetcher idle;
    for (std::size_t panel = strip.begin; panel < strip.end; ++panel, sums += panel_sums_size()) {
      const Range columns = columns_of(panel);
      PanelProduct product{.left = packed_input(slice),
                           .panel = dense_.weights + rows.begin * dense_.outputs + columns.begin,
                           .panel_stride = dense_.outputs,
                           .depth = rows.size(),
                           .result = sums,
                           .accumulate = slice > 0};
      if (columns.size() < panel_columns_) {
        for (std::size_t row = 0; row < rows.size(); ++row) {
          copy_padded(product.panel + row * dense_.outputs, columns.size(), panel_columns_ / kChannelBlock,
                      edge + row * panel_columns_);
        }
        product.panel = edge;
        product.panel_stride = panel_columns_;
      }
      multiply_panel(layout_, product, idle);
    }
  }

  void finish(Range strip, const float* sums) const {
    for (std::size_t panel = strip.begin; panel < strip.end; ++panel, sums += panel_sums_size()) {
      finish_rows({dense_.bias, columns_of(panel), dense_.activation}, sums,
                  dense_.output + vectors_.begin * dense_.outputs + columns_of(panel).begin,
                  {vectors_.size(), panel_columns_, dense_.outputs});
    }
  }

  const Dense& dense_;
  Range vectors_;
  const Workers& workers_;
  std::size_t slices_;
  std::size_t panel_columns_;
  PackedLayout layout_;
  Partition strips_;
  Scratch scratch_;  // the packed input, then for each worker an edge panel and its sums
};

}  // namespace

void apply_dense(const Dense& dense, const Workers& workers) {
  const std::size_t weights = dense.inputs * dense.outputs;
  const Workers team = workers.limited_to_stream(weights * ceil_div(dense.batch, kMaxPassVectors));
  if (dense.batch == 1) return apply_to_vector(dense, team);
  if (dense.transposed) return apply_transposed_dense(dense, team);
  if (weights <= kMaxCachedWeights && dense.batch > kMaxStreamedVectors) return apply_cached_dense(dense, team);
  const auto passes = Partition::at_most({0, dense.batch}, kMaxPassVectors);
  for (std::size_t pass = 0; pass < passes.parts(); ++pass) Pass(dense, passes[pass], team).run();
}

}  // namespace offload::kernels
