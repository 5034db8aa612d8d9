#include "core/kernels/convolution/general_steps.h"

#include <hwy/base.h>

#include <algorithm>
#include <array>

#include "core/kernels/common/blocks.h"
#include "core/kernels/common/epilogue.h"
#include "core/kernels/common/panel_product.h"
#include "core/kernels/common/plane.h"
#include "core/kernels/common/transpose.h"

namespace offload::kernels {
namespace {

constexpr std::size_t kMaxUnfoldedChannels = kChannelBlock / 2;

// A part of a batch is prepared at once, and a piece finished at once.
constexpr std::size_t kPartRows = 48;
constexpr std::size_t kPieceRows = 128;

}  // namespace

Depth depth_of(const GeneralConvolution& convolution) {
  const std::size_t taps = convolution.window.taps();
  const std::size_t channels = convolution.input.shape.channels;
  return channels <= kMaxUnfoldedChannels ? Depth{1, channels * taps} : Depth{taps, channels};
}

GeneralSteps::GeneralSteps(const GeneralConvolution& convolution, std::size_t max_batch_rows,
                           std::size_t slice_channels)
    : convolution_(convolution),
      depth_(depth_of(convolution)),
      max_batch_rows_(max_batch_rows),
      slice_channels_(slice_channels),
      panel_channels_(register_tile().columns) {
  const std::size_t taps = convolution.window.taps();
  if (depth_.taps == taps) return;
  for (std::size_t weight = 0; weight < depth_.channels; ++weight) {
    sources_.push_back(source_of(weight / taps, weight % taps));
  }
  sources_.resize(round_up(sources_.size(), kChannelBlock), sources_.back());
}

std::size_t GeneralSteps::input_parts() const { return ceil_div(max_batch_rows_, kPartRows); }
std::size_t GeneralSteps::slices() const { return ceil_div(depth_.channels, slice_channels_); }
std::size_t GeneralSteps::panels() const { return ceil_div(convolution_.output_shape.channels, panel_channels_); }

std::size_t GeneralSteps::inputs_size() const { return matrix_offset(slices(), 0); }
std::size_t GeneralSteps::weights_size() const { return slice_channels_ * depth_.taps * panel_channels_; }
std::size_t GeneralSteps::products_size() const { return max_batch_rows_ * panel_channels_; }

std::size_t GeneralSteps::matrix_offset(std::size_t slice, std::size_t tap) const {
  return (slice * depth_.taps + tap) * max_batch_rows_ * slice_channels_;
}

std::size_t GeneralSteps::packed_offset(Range group, std::size_t block) const {
  const std::size_t slice = block * kChannelBlock / slice_channels_;
  const Range channels = channels_of(slice);
  return matrix_offset(slice, 0) + group.begin * round_up(channels.size(), kChannelBlock) +
         (block * kChannelBlock - channels.begin) * group.size();
}

GeneralSteps::Source GeneralSteps::source_of(std::size_t channel, std::size_t tap) const {
  const Window& window = convolution_.window;
  const ImageShape& shape = convolution_.input.shape;
  const std::size_t place = convolution_.reverse ? window.taps() - 1 - tap : tap;
  const std::size_t y = place / window.x.size;
  const std::size_t x = place % window.x.size;
  const std::size_t channel_stride = shape.layout == Layout::kPlanar ? shape.plane_size() : 1;
  return {y, x, shape.offset(0, 0, y * window.y.dilation, x * window.x.dilation) + channel * channel_stride};
}

GeneralSteps::Pixel GeneralSteps::pixel_at(std::size_t index) const {
  const ImageShape& shape = convolution_.output_shape;
  const std::size_t row = index / shape.width;
  return {row / shape.height, row % shape.height, index % shape.width};
}

void GeneralSteps::advance(Pixel& pixel) const {
  if (++pixel.x < convolution_.output_shape.width) return;
  pixel.x = 0;
  if (++pixel.y < convolution_.output_shape.height) return;
  pixel = {pixel.image + 1, 0, 0};
}

void GeneralSteps::prepare_inputs(Range batch, std::size_t part, float* inputs) const {
  const Partition groups = PackedLayout(batch.size(), slice_channels_).groups();
  const Range mine = piece(part, ceil_div(groups.parts(), input_parts()), groups.parts());
  for (std::size_t g = mine.begin; g < mine.end; ++g) {
    const Pixel first = pixel_at(batch.begin + groups[g].begin);
    sources_.empty() ? copy_taps(first, groups[g], inputs) : unfold_windows(first, groups[g], inputs);
  }
}

void GeneralSteps::copy_taps(Pixel first, Range group, float* inputs) const {
  const Window& window = convolution_.window;
  const ImageShape& shape = convolution_.input.shape;
  const bool is_planar = shape.layout == Layout::kPlanar;
  const std::size_t block_stride = shape.offset(0, 1, 0, 0);

  // Consecutive rows that come from consecutive pixels, or else from the padding if `from` is null.
  const auto copy_run = [&](std::size_t tap, Range rows, const float* from) {
    for (std::size_t slice = 0, block = 0; slice < slices(); ++slice) {
      float* to = inputs + packed_offset(group, block) + matrix_offset(0, tap) + rows.begin * kChannelBlock;
      for (; block * kChannelBlock < channels_of(slice).end; ++block, to += group.size() * kChannelBlock) {
        if (from == nullptr) {
          std::fill_n(to, rows.size() * kChannelBlock, 0.0F);
        } else if (is_planar) {
          const PlaneSlice pixels{shape.channels_of(block).size(), shape.plane_size(), rows.size()};
          interleave_channels(pixels, from + block * block_stride, to);
        } else {
          copy_blocks(from + block * block_stride, rows.size(), to);
        }
      }
    }
  };

  for (std::size_t tap = 0; tap < depth_.taps; ++tap) {
    const Source source = source_of(0, tap);
    const float* start = nullptr;
    Range run;
    for (Pixel pixel = first; run.end < group.size(); advance(pixel), ++run.end) {
      const std::size_t y = window.y.source(pixel.y, source.tap_y);
      const std::size_t x = window.x.source(pixel.x, source.tap_x);
      const bool is_inside = y < shape.height && x < shape.width;
      const float* from = is_inside ? convolution_.input.values + shape.offset(pixel.image, 0, y, x) : nullptr;
      if (from == (start == nullptr ? nullptr : start + shape.offset(0, 0, 0, run.size()))) continue;
      if (!run.empty()) copy_run(tap, run, start);
      run.begin = run.end;
      start = from;
    }
    copy_run(tap, run, start);
  }
}

void GeneralSteps::unfold_windows(Pixel first, Range group, float* inputs) const {
  const auto& [along_y, along_x] = convolution_.window;
  const auto& [shape, values] = convolution_.input;
  const auto is_inside = [&](const Pixel& pixel, std::size_t tap_y, std::size_t tap_x) {
    return along_y.source(pixel.y, tap_y) < convolution_.input.shape.height &&
           along_x.source(pixel.x, tap_x) < convolution_.input.shape.width;
  };
  Pixel pixel = first;
  for (std::size_t row = 0; row < group.size(); ++row, advance(pixel)) {
    // This wraps round if the window starts in the padding, and back again for the taps inside.
    const std::size_t origin = shape.offset(pixel.image, 0, along_y.source(pixel.y, 0), along_x.source(pixel.x, 0));
    const bool is_whole = is_inside(pixel, 0, 0) && is_inside(pixel, along_y.size - 1, along_x.size - 1);
    for (std::size_t slice = 0; slice < slices(); ++slice) {
      const Range weights = channels_of(slice);
      float* to = inputs + packed_offset(group, weights.begin / kChannelBlock) + row * kChannelBlock;
      for (std::size_t w = weights.begin; w < weights.end; w += kChannelBlock, to += group.size() * kChannelBlock) {
        const Source* sources = &sources_[w];
        if (is_whole) {
          const float* window = values + origin;
          HWY_UNROLL(16)
          for (std::size_t i = 0; i < kChannelBlock; ++i) to[i] = window[sources[i].offset];
        } else {
          for (std::size_t i = 0; i < kChannelBlock; ++i) {
            to[i] = is_inside(pixel, sources[i].tap_y, sources[i].tap_x) ? values[origin + sources[i].offset] : 0.0F;
          }
        }
      }
    }
  }
}

Submatrix GeneralSteps::raw_weights(std::size_t slice, std::size_t panel) const {
  const Range channels = channels_of(slice);
  return {convolution_.weights,
          depth_.channels * depth_.taps,
          piece(panel, panel_channels_, convolution_.output_shape.channels),
          {channels.begin * depth_.taps, channels.end * depth_.taps}};
}

void GeneralSteps::prepare_weights(std::size_t slice, std::size_t panel, float* weights) const {
  const Submatrix raw = raw_weights(slice, panel);
  for (std::size_t block = 0; block * kChannelBlock < panel_channels_; ++block) {
    const Range outputs = piece(block, kChannelBlock, raw.rows.size());
    interleave_channels({outputs.size(), raw.stride, raw.columns.size()},
                        raw.row(raw.rows.begin + (outputs.empty() ? 0 : outputs.begin)),
                        weights + block * kChannelBlock, panel_channels_);
  }
}

void GeneralSteps::multiply(Range batch, std::size_t slice, const float* inputs, const float* weights, float* products,
                            std::span<const Submatrix> upcoming) const {
  const std::size_t depth = channels_of(slice).size();
  const PackedLayout layout(batch.size(), depth);
  Prefetcher prefetcher(upcoming, depth_.taps * layout.steps());
  for (std::size_t tap = 0; tap < depth_.taps; ++tap) {
    const PanelProduct product{.left = inputs + matrix_offset(slice, tap),
                               .panel = weights + tap * panel_channels_,
                               .panel_stride = depth_.taps * panel_channels_,
                               .depth = depth,
                               .result = products,
                               .accumulate = slice > 0 || tap > 0};
    multiply_panel(layout, product, prefetcher);
  }
}

// Only in blocked images, and in the batch's first image.
std::array<Submatrix, 2> GeneralSteps::finish_operands(Range batch, std::size_t panel) const {
  const auto part_of = [&](const Image& image) -> Submatrix {
    const ImageShape& shape = image.shape;
    if (image.values == nullptr || shape.layout == Layout::kPlanar) return {};
    const std::size_t first = batch.begin % shape.plane_size();
    return {image.values + shape.offset(batch.begin / shape.plane_size(), 0, 0, 0),
            shape.offset(0, 1, 0, 0),
            piece(panel, panel_channels_ / kChannelBlock, shape.blocks()),
            {first * kChannelBlock, std::min(first + batch.size(), shape.plane_size()) * kChannelBlock}};
  };
  return {part_of({convolution_.output_shape, convolution_.output}), part_of(convolution_.addend)};
}

void GeneralSteps::finish(Range batch, std::size_t panel, const float* products) const {
  const ImageShape& shape = convolution_.output_shape;
  const Image& addend = convolution_.addend;
  const Range blocks = piece(panel, panel_channels_ / kChannelBlock, shape.blocks());
  std::array<float, kPieceRows * kChannelBlock> addend_buffer;
  std::array<float, kPieceRows * kChannelBlock> output_buffer;
  for (std::size_t row = 0; row < batch.size();) {
    const std::size_t image = (batch.begin + row) / shape.plane_size();
    const std::size_t first = (batch.begin + row) % shape.plane_size();
    const Range pixels{first, std::min(first + std::min(batch.size() - row, kPieceRows), shape.plane_size())};
    for (std::size_t block = blocks.begin; block < blocks.end; ++block) {
      const std::size_t index = image * shape.blocks() + block;
      const float* sums = products + row * panel_channels_ + (block - blocks.begin) * kChannelBlock;
      const float* addends = addend.values == nullptr
                                 ? nullptr
                                 : Plane(addend.shape, index, addend_buffer.data()).read(addend.values, pixels);
      const Epilogue epilogue{convolution_.bias, shape.channels_of(block), convolution_.activation};
      Plane(shape, index, output_buffer.data()).write(convolution_.output, pixels, [&](float* results) {
        finish_pixels(epilogue, pixels.size(), sums, panel_channels_, addends, results);
      });
    }
    row += pixels.size();
  }
}

}  // namespace offload::kernels
