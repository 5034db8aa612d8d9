#include "core/kernels/sliding/sliding.h"

#include <algorithm>

#include "core/kernels/common/epilogue.h"
#include "core/kernels/common/plane.h"
#include "core/kernels/sliding/sliding_rows.h"
#include "core/kernels/support/machine.h"
#include "core/kernels/support/scratch.h"

namespace offload::kernels {
namespace {

// A task takes a band of output rows of one plane. It first copies the input under them, with its padding, so that the
// arithmetic meets no edges.
class Bands {
 public:
  explicit Bands(const Sliding& sliding)
      : sliding_(sliding),
        padded_width_(sliding.window.x.span(sliding.output_shape.width)),
        bands_(Partition::at_most(
            {0, sliding.output_shape.height},
            std::max<std::size_t>(1, l2_cache_floats() / 8 / (row_size() * sliding.window.y.stride)))) {}

  void run(const Workers& workers) const {
    const ImageShape& shape = sliding_.output_shape;
    const std::size_t private_size =
        filters_size() + output_size() + sliding_.window.y.span(bands_.largest()) * row_size();
    const Scratch scratch(workers.count() * private_size);
    workers.for_each(shape.batch * shape.blocks() * bands_.parts(), [&](std::size_t task, std::size_t worker) {
      run_band(task / bands_.parts(), bands_[task % bands_.parts()], scratch.data() + worker * private_size);
    });
  }

 private:
  [[nodiscard]] std::size_t row_size() const { return padded_width_ * kChannelBlock; }
  [[nodiscard]] std::size_t filters_size() const { return sliding_.window.taps() * kChannelBlock; }
  [[nodiscard]] std::size_t output_size() const { return sliding_.output_shape.width * kChannelBlock; }

  void run_band(std::size_t plane, Range band, float* filters) const {
    float* const padded = filters + filters_size() + output_size();
    const Plane output(sliding_.output_shape, plane, filters + filters_size());
    copy_input(Plane(sliding_.input.shape, plane), band, padded);
    if (sliding_.weights != nullptr) copy_filters(output.channels(), filters);

    const Epilogue epilogue{sliding_.bias, output.channels(), sliding_.activation};
    for (std::size_t y = band.begin; y < band.end; ++y) {
      const WindowRow row{sliding_.window, padded + (y - band.begin) * sliding_.window.y.stride * row_size(),
                          row_size(), sliding_.output_shape.width};
      output.write(sliding_.output, output.pixels_of({y, y + 1}), [&](float* results) {
        if (sliding_.weights == nullptr) return reduce_row(row, sliding_.reduction, results);
        convolve_row(row, filters, results);
        finish_pixels(epilogue, row.windows, results, kChannelBlock, nullptr, results);
      });
    }
  }

  void copy_input(const Plane& input, Range band, float* padded) const {
    const ImageShape& shape = sliding_.input.shape;
    const float padding = sliding_.weights == nullptr ? identity_of(sliding_.reduction) : 0.0F;
    const std::size_t left = std::min(sliding_.window.x.padding, padded_width_);
    for (std::size_t row = 0; row < sliding_.window.y.span(band.size()); ++row, padded += row_size()) {
      const std::size_t y = sliding_.window.y.source(band.begin, 0) + row;
      const std::size_t inside = y < shape.height ? std::min(shape.width, padded_width_ - left) : 0;
      float* const first = std::fill_n(padded, left * kChannelBlock, padding);
      if (inside > 0) input.copy(sliding_.input.values, {y * shape.width, y * shape.width + inside}, first);
      std::fill(first + inside * kChannelBlock, padded + row_size(), padding);
    }
  }

  void copy_filters(Range channels, float* filters) const {
    const std::size_t taps = sliding_.window.taps();
    interleave_channels({channels.size(), taps, taps}, sliding_.weights + channels.begin * taps, filters);
    for (std::size_t tap = 0; sliding_.reverse && tap < taps / 2; ++tap) {
      float* const weights = filters + tap * kChannelBlock;
      std::swap_ranges(weights, weights + kChannelBlock, filters + (taps - 1 - tap) * kChannelBlock);
    }
  }

  const Sliding& sliding_;
  std::size_t padded_width_;
  Partition bands_;
};

}  // namespace

void slide_window(const Sliding& sliding, const Workers& workers) {
  if (sliding.output_shape.size() == 0) return;
  Bands(sliding).run(workers.limited_to_stream(sliding.input.shape.size() + sliding.output_shape.size()));
}

}  // namespace offload::kernels
