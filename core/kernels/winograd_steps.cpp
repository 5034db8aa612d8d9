#include "core/kernels/winograd_steps.h"

#include "core/kernels/direct_convolution.h"
#include "core/kernels/machine.h"
#include "core/kernels/panel_product.h"
#include "core/kernels/winograd_transforms.h"

namespace offload::kernels {
namespace {

// A transform touches all 36 matrices at the same offset. An odd number of cache lines between them spreads those
// accesses over the cache's sets, where a round number would put them all in one.
std::size_t point_stride(std::size_t rows, std::size_t columns) {
  return (ceil_div(rows * columns, kCacheLineFloats) | 1U) * kCacheLineFloats;
}

}  // namespace

WinogradSteps::WinogradSteps(const Convolution& convolution, std::size_t max_batch_tiles, std::size_t slice_channels)
    : convolution_(convolution),
      grid_(convolution),
      slice_channels_(slice_channels),
      panel_channels_(register_tile().columns),
      inputs_stride_(point_stride(max_batch_tiles, slice_channels)),
      weights_stride_(point_stride(slice_channels, panel_channels_)),
      products_stride_(point_stride(max_batch_tiles, panel_channels_)) {}

std::size_t WinogradSteps::slices() const { return ceil_div(convolution_.input_shape.channels, slice_channels_); }
std::size_t WinogradSteps::panels() const { return ceil_div(convolution_.output_shape.channels, panel_channels_); }

std::size_t WinogradSteps::inputs_size() const { return kPoints * inputs_stride_; }
std::size_t WinogradSteps::weights_size() const { return kPoints * weights_stride_; }
std::size_t WinogradSteps::products_size() const { return kPoints * products_stride_; }

Range WinogradSteps::channels_of(std::size_t slice) const {
  return piece(slice, slice_channels_, convolution_.input_shape.channels);
}

Range WinogradSteps::blocks_of(std::size_t slice) const {
  return piece(slice, slice_channels_ / kChannelBlock, convolution_.input_shape.blocks());
}

void WinogradSteps::transform_inputs(Range batch, std::size_t slice, float* inputs) const {
  const PackedLayout layout(batch.size(), channels_of(slice).size());
  const Range blocks = blocks_of(slice);
  Patch buffer;
  for (std::size_t block = blocks.begin; block < blocks.end; ++block) {
    for (std::size_t row = 0; row < batch.size(); ++row) {
      const PatchView patch = read_patch(convolution_, grid_[batch.begin + row], block, buffer);
      transform_patch(patch, inputs + layout.offset(row, block - blocks.begin), inputs_stride_);
    }
  }
}

void WinogradSteps::transform_weights(std::size_t slice, std::size_t panel, float* weights) const {
  const Range blocks = blocks_of(slice);
  FilterBlock filters;
  for (std::size_t column = 0; column < panel_channels_; column += kChannelBlock) {
    for (std::size_t block = blocks.begin; block < blocks.end; ++block) {
      const std::size_t row = (block - blocks.begin) * kChannelBlock;
      read_filters(convolution_, block, (panel * panel_channels_ + column) / kChannelBlock, filters);
      transform_filters(filters, weights + row * panel_channels_ + column, weights_stride_, panel_channels_);
    }
  }
}

void WinogradSteps::multiply(Range batch, std::size_t slice, const float* inputs, const float* weights,
                             float* products) const {
  const std::size_t depth = channels_of(slice).size();
  const PackedLayout layout(batch.size(), depth);
  const std::size_t lookahead_step = ceil_div(panel_channels_, layout.groups().parts());
  for (std::size_t point = 0; point < kPoints; ++point) {
    const float* panel = weights + point * weights_stride_;
    multiply_panel(layout, {.left = inputs + point * inputs_stride_,
                            .panel = panel,
                            .panel_stride = panel_channels_,
                            .depth = depth,
                            .result = products + point * products_stride_,
                            .accumulate = slice > 0,
                            .lookahead = {panel + weights_stride_, lookahead_step}});
  }
}

void WinogradSteps::finish(Range batch, std::size_t panel, const float* products) const {
  const Range blocks = piece(panel, panel_channels_ / kChannelBlock, convolution_.output_shape.blocks());
  Tile sums;
  for (std::size_t row = 0; row < batch.size(); ++row) {
    const TileOrigin origin = grid_[batch.begin + row];
    for (std::size_t block = blocks.begin; block < blocks.end; ++block) {
      const float* points = products + row * panel_channels_ + (block - blocks.begin) * kChannelBlock;
      if (!transform_products(points, products_stride_, sums)) {
        // The transforms spread one Inf or NaN over the whole tile, and can overflow where the sums would not.
        compute_tile_directly(convolution_, origin, block, sums);
      }
      write_tile(convolution_, origin, block, sums);
    }
  }
}

}  // namespace offload::kernels
