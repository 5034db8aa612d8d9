#include "core/kernels/dense.h"

#include <algorithm>

#include "core/kernels/blocks.h"
#include "core/kernels/epilogue.h"
#include "core/kernels/machine.h"
#include "core/kernels/panel_product.h"
#include "core/kernels/partition.h"
#include "core/kernels/prefetcher.h"
#include "core/kernels/scratch.h"

namespace offload::kernels {
namespace {

// The weights come from main memory once for this many vectors.
constexpr std::size_t kMaxPassVectors = 128;

// Reading a weight from main memory takes about as long as this many multiplications with it.
constexpr std::size_t kMultiplyAddsPerWeight = 16;

struct Blocking {
  bool pack_weights;
  std::size_t slice_rows;
  std::size_t strip_columns;
};

// With few vectors, memory is the limit. The weights are read in place, in as many long rows at once as the hardware's
// prefetcher can follow. With more, arithmetic is, and a copy pays: rows that are a power of two apart would evict each
// other from the cache before the next group of vectors could use them.
Blocking choose_blocking(std::size_t vectors) {
  if (vectors <= kMultiplyAddsPerWeight) {
    return {.pack_weights = false, .slice_rows = 16, .strip_columns = 2048};
  }
  return {.pack_weights = true, .slice_rows = 64, .strip_columns = 1024};
}

// One pass over the weights. They are cut into strips of panels, one for each task. A task walks down its strip a slice
// of rows at a time, so every sum is taken in order, whatever the number of workers.
class Pass {
 public:
  Pass(const Dense& dense, Range vectors, const Workers& workers)
      : dense_(dense),
        vectors_(vectors),
        workers_(workers),
        blocking_(choose_blocking(vectors.size())),
        panel_columns_(register_tile().columns),
        layout_(vectors.size(), blocking_.slice_rows),
        strips_({0, ceil_div(dense.outputs, panel_columns_)},
                round_up(ceil_div(dense.outputs, blocking_.strip_columns), workers.count())),
        scratch_(slices() * slice_input_size() + workers.count() * private_size()) {}

  void run() const {
    const Partition shares({0, slices()}, workers_.count());
    workers_.for_each(shares.parts(), [&](std::size_t task, std::size_t /*worker*/) {
      for (std::size_t slice = shares[task].begin; slice < shares[task].end; ++slice) {
        pack_input(slice);
      }
    });
    workers_.for_each(strips_.parts(), [&](std::size_t task, std::size_t worker) {
      float* sums = packed_input(slices()) + worker * private_size();
      float* packed_weights = sums + strips_.largest() * panel_sums_size();
      for (std::size_t slice = 0; slice < slices(); ++slice) {
        multiply(strips_[task], slice, packed_weights, sums);
      }
      finish(strips_[task], sums);
    });
  }

 private:
  [[nodiscard]] std::size_t slices() const { return ceil_div(dense_.inputs, blocking_.slice_rows); }
  [[nodiscard]] Range rows_of(std::size_t slice) const { return piece(slice, blocking_.slice_rows, dense_.inputs); }
  [[nodiscard]] Range columns_of(std::size_t panel) const { return piece(panel, panel_columns_, dense_.outputs); }

  [[nodiscard]] std::size_t slice_input_size() const { return vectors_.size() * blocking_.slice_rows; }
  [[nodiscard]] std::size_t panel_sums_size() const { return vectors_.size() * panel_columns_; }

  // The spare line keeps the same row of consecutive panels out of the same cache set.
  [[nodiscard]] std::size_t panel_weights_size() const {
    return blocking_.slice_rows * panel_columns_ + kCacheLineFloats;
  }

  [[nodiscard]] std::size_t private_size() const {
    return strips_.largest() * (panel_sums_size() + panel_weights_size());
  }

  [[nodiscard]] float* packed_input(std::size_t slice) const { return scratch_.data() + slice * slice_input_size(); }

  [[nodiscard]] Submatrix weights_of(Range panels, std::size_t slice) const {
    return {dense_.weights,
            dense_.outputs,
            rows_of(slice),
            {columns_of(panels.begin).begin, columns_of(panels.end - 1).end}};
  }

  void pack_input(std::size_t slice) const {
    const Submatrix input{dense_.input, dense_.inputs, vectors_, rows_of(slice)};
    for (std::size_t row = 0; row < vectors_.size(); ++row) {
      for (std::size_t column = 0; column < input.columns.size(); column += kChannelBlock) {
        copy_padded(input.row(vectors_.begin + row) + column, input.columns.size() - column, 1,
                    packed_input(slice) + layout_.offset(row, column / kChannelBlock));
      }
    }
  }

  // Goes row by row, which is the order of the source.
  void pack_weights(const Submatrix& weights, float* packed) const {
    const std::size_t blocks = panel_columns_ / kChannelBlock;
    for (std::size_t row = weights.rows.begin; row < weights.rows.end; ++row, packed += panel_columns_) {
      float* target = packed;
      for (std::size_t column = 0; column < weights.columns.size(); column += panel_columns_) {
        copy_padded(weights.row(row) + column, weights.columns.size() - column, blocks, target);
        target += panel_weights_size();
      }
    }
  }

  void multiply(Range strip, std::size_t slice, float* packed_weights, float* sums) const {
    // A panel that is cut short by the matrix's edge can never be read in place.
    const std::size_t whole_panels = dense_.outputs / panel_columns_;
    const Range packed{blocking_.pack_weights ? strip.begin : std::min(whole_panels, strip.end), strip.end};
    Prefetcher prefetcher;
    if (!packed.empty()) {
      pack_weights(weights_of(packed, slice), packed_weights);
      prefetcher = {weights_of(packed, slice + 1), strip.size() * layout_.steps()};
    }

    const Range rows = rows_of(slice);
    for (std::size_t panel = strip.begin; panel < strip.end; ++panel, sums += panel_sums_size()) {
      const bool in_place = panel < packed.begin;
      const PanelProduct product{.left = packed_input(slice),
                                 .panel = in_place
                                              ? dense_.weights + rows.begin * dense_.outputs + panel * panel_columns_
                                              : packed_weights + (panel - packed.begin) * panel_weights_size(),
                                 .panel_stride = in_place ? dense_.outputs : panel_columns_,
                                 .depth = rows.size(),
                                 .result = sums,
                                 .accumulate = slice > 0};
      multiply_panel(layout_, product, prefetcher);
    }
  }

  void finish(Range strip, const float* sums) const {
    for (std::size_t panel = strip.begin; panel < strip.end; ++panel) {
      const Epilogue epilogue{dense_.bias, columns_of(panel), dense_.activation};
      for (std::size_t vector = vectors_.begin; vector < vectors_.end; ++vector, sums += panel_columns_) {
        finish_row(epilogue, sums, dense_.output + vector * dense_.outputs + epilogue.channels.begin);
      }
    }
  }

  const Dense& dense_;
  Range vectors_;
  const Workers& workers_;
  Blocking blocking_;
  std::size_t panel_columns_;
  PackedLayout layout_;
  Partition strips_;
  Scratch scratch_;  // the packed input, then for each worker its sums and its packed weights
};

}  // namespace

void apply_dense(const Dense& dense, const Workers& workers) {
  const Workers team = workers.limited_to(static_cast<double>(dense.inputs * dense.outputs) *
                                          static_cast<double>(std::max(dense.batch, kMultiplyAddsPerWeight)));
  const auto passes = Partition::at_most({0, dense.batch}, kMaxPassVectors);
  for (std::size_t pass = 0; pass < passes.parts(); ++pass) {
    Pass(dense, passes[pass], team).run();
  }
}

}  // namespace offload::kernels
