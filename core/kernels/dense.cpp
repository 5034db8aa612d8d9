#include "core/kernels/dense.h"

#include <algorithm>
#include <cstring>

#include "core/kernels/epilogue.h"
#include "core/kernels/machine.h"
#include "core/kernels/panel_product.h"
#include "core/kernels/partition.h"
#include "core/kernels/scratch.h"

namespace offload::kernels {
namespace {

// The weights are read from memory once for this many vectors.
constexpr std::size_t kMaxPassVectors = 128;

// One pass over the weights. They are cut into strips of columns, one for each task, and a task walks down its strip a
// slice of rows at a time, so every sum is taken by one worker and in order.
class Pass {
 public:
  Pass(const Dense& dense, Range vectors, std::size_t workers)
      : dense_(dense),
        vectors_(vectors),
        width_(register_tile().columns),
        in_place_(vectors.size() <= 12),
        depth_(in_place_ ? 8 : 64),
        layout_(vectors.size(), depth_),
        strips_({0, ceil_div(dense.outputs, width_)},
                round_up(ceil_div(dense.outputs, in_place_ ? 2048 : 512), workers)),
        scratch_(packed_input_size() + workers * private_size()) {}

  void run(const Workers& workers) const {
    const Partition shares({0, slices()}, workers.count());
    workers.for_each(shares.parts(), [&](std::size_t task, std::size_t /*worker*/) { pack_input(shares[task]); });
    workers.for_each(strips_.parts(), [&](std::size_t task, std::size_t worker) {
      float* sums = scratch_.data() + packed_input_size() + worker * private_size();
      for (std::size_t slice = 0; slice < slices(); ++slice) {
        multiply(strips_[task], slice, sums);
      }
      finish(strips_[task], sums);
    });
  }

 private:
  [[nodiscard]] std::size_t slices() const { return ceil_div(dense_.inputs, depth_); }
  [[nodiscard]] std::size_t slice_size() const { return vectors_.size() * round_up(depth_, kChannelBlock); }
  [[nodiscard]] std::size_t packed_input_size() const { return slices() * slice_size(); }
  [[nodiscard]] std::size_t panel_sums_size() const { return vectors_.size() * width_; }
  [[nodiscard]] std::size_t sums_size() const { return strips_.largest() * panel_sums_size(); }
  [[nodiscard]] std::size_t private_size() const { return sums_size() + depth_ * width_; }

  void pack_input(Range share) const {
    for (std::size_t slice = share.begin; slice < share.end; ++slice) {
      const Range inputs = piece(slice, depth_, dense_.inputs);
      for (std::size_t row = 0; row < vectors_.size(); ++row) {
        const float* source = dense_.input + (vectors_.begin + row) * dense_.inputs + inputs.begin;
        for (std::size_t block = 0; block * kChannelBlock < inputs.size(); ++block) {
          const Range part = piece(block, kChannelBlock, inputs.size());
          std::copy_n(source + part.begin, part.size(),
                      scratch_.data() + slice * slice_size() + layout_.offset(row, block));
        }
      }
    }
  }

  void multiply(Range strip, std::size_t slice, float* sums) const {
    const Range rows = piece(slice, depth_, dense_.inputs);
    float* copy = sums + sums_size();
    static const std::size_t ahead = 4;
    for (std::size_t panel = strip.begin; panel < strip.end; ++panel) {
      const Range columns = piece(panel, width_, dense_.outputs);
      const float* weights = dense_.weights + rows.begin * dense_.outputs + columns.begin;
      PanelProduct product{.left = scratch_.data() + slice * slice_size(),
                           .panel = weights,
                           .panel_stride = dense_.outputs,
                           .depth = rows.size(),
                           .result = sums + (panel - strip.begin) * panel_sums_size(),
                           .accumulate = slice > 0,
                           .lookahead = {weights + ahead * width_, dense_.outputs}};
      if (!in_place_ || columns.size() < width_) {
        for (std::size_t row = 0; row < rows.size(); ++row) {
          std::fill(std::copy_n(weights + row * dense_.outputs, columns.size(), copy + row * width_),
                    copy + (row + 1) * width_, 0.0F);
        }
        product.panel = copy;
        product.panel_stride = width_;
      }
      multiply_panel(layout_, product);
    }
  }

  void finish(Range strip, const float* sums) const {
    for (std::size_t panel = strip.begin; panel < strip.end; ++panel) {
      const Epilogue epilogue{dense_.bias, piece(panel, width_, dense_.outputs), dense_.activation};
      for (std::size_t vector = vectors_.begin; vector < vectors_.end; ++vector, sums += width_) {
        finish_row(epilogue, sums, dense_.output + vector * dense_.outputs + epilogue.channels.begin);
      }
    }
  }

  const Dense& dense_;
  Range vectors_;
  std::size_t width_;
  bool in_place_;
  std::size_t depth_;
  PackedLayout layout_;
  Partition strips_;
  Scratch scratch_;
};

}  // namespace

void apply_dense(const Dense& dense, const Workers& workers) {
  if (dense.outputs == 0) {
    return;
  }
  const auto passes = Partition::at_most({0, dense.batch}, kMaxPassVectors);
  for (std::size_t pass = 0; pass < passes.parts(); ++pass) {
    Pass(dense, passes[pass], workers.count()).run(workers);
  }
}

}  // namespace offload::kernels
