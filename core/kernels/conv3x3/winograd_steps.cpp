#include "core/kernels/conv3x3/winograd_steps.h"

#include "core/kernels/common/panel_product.h"
#include "core/kernels/conv3x3/direct_convolution.h"
#include "core/kernels/conv3x3/tile_accuracy.h"
#include "core/kernels/conv3x3/winograd_transforms.h"

namespace offload::kernels {
namespace {

constexpr std::size_t kEnergies = kPoints;  // their place among the matrices
constexpr std::size_t kMatrices = kPoints + 1;

}  // namespace

WinogradSteps::WinogradSteps(const Convolution& convolution, std::size_t max_batch_tiles, std::size_t slice_channels)
    : convolution_(convolution),
      grid_(convolution),
      slice_channels_(slice_channels),
      panel_channels_(register_tile().columns),
      inputs_stride_(point_stride_for(max_batch_tiles, slice_channels)),
      weights_stride_(point_stride_for(slice_channels, panel_channels_)),
      products_stride_(point_stride_for(max_batch_tiles, panel_channels_)) {}

std::size_t WinogradSteps::input_parts() const { return convolution_.input_shape.blocks(); }
std::size_t WinogradSteps::slices() const { return ceil_div(convolution_.input_shape.channels, slice_channels_); }
std::size_t WinogradSteps::panels() const { return ceil_div(convolution_.output_shape.channels, panel_channels_); }

std::size_t WinogradSteps::inputs_size() const { return inputs_offset(slices()); }
std::size_t WinogradSteps::weights_size() const { return kMatrices * weights_stride_; }
std::size_t WinogradSteps::products_size() const { return kMatrices * products_stride_; }

Range WinogradSteps::channels_of(std::size_t slice) const {
  return piece(slice, slice_channels_, convolution_.input_shape.channels);
}

Range WinogradSteps::blocks_of(std::size_t slice) const {
  return piece(slice, slice_channels_ / kChannelBlock, input_parts());
}

std::size_t WinogradSteps::inputs_offset(std::size_t slice) const { return slice * kMatrices * inputs_stride_; }

void WinogradSteps::prepare_inputs(Range batch, std::size_t block, float* inputs) const {
  const std::size_t slice = block * kChannelBlock / slice_channels_;
  const std::size_t block_in_slice = block - blocks_of(slice).begin;
  const PackedLayout layout(batch.size(), channels_of(slice).size());
  const PaddedImage input = padded_input(convolution_);
  const std::size_t channels = convolution_.input_shape.channels_of(block).size();
  float* const matrices = inputs + inputs_offset(slice);
  float* const energies = matrices + kEnergies * inputs_stride_ + block_in_slice * kChannelBlock;
  const std::size_t blocks = blocks_of(slice).size();
  Patch buffer;
  for (std::size_t row = 0; row < batch.size(); ++row) {
    const SquareView patch = read_patch(input, grid_[batch.begin + row], block, buffer);
    energies[(row - row % kChannelBlock) * blocks + row % kChannelBlock] =
        transform_and_measure_patch(patch, channels, matrices + layout.offset(row, block_in_slice), inputs_stride_);
  }
}

void WinogradSteps::prepare_weights(std::size_t slice, std::size_t panel, float* weights) const {
  const Range blocks = blocks_of(slice);
  FilterBlock filters;
  for (std::size_t column = 0; column < panel_channels_; column += kChannelBlock) {
    for (std::size_t block = blocks.begin; block < blocks.end; ++block) {
      const std::size_t row = (block - blocks.begin) * kChannelBlock;
      read_filters(convolution_, block, (panel * panel_channels_ + column) / kChannelBlock, filters);
      transform_filters(filters, weights + row * panel_channels_ + column, weights_stride_, panel_channels_,
                        weights + kEnergies * weights_stride_ + (block - blocks.begin) * panel_channels_ + column);
    }
  }
}

Submatrix WinogradSteps::raw_weights(std::size_t slice, std::size_t panel) const {
  const auto filters = [&](Range rows, Range columns, std::size_t row_filters) {
    return Submatrix{convolution_.weights,
                     row_filters * kFilterTaps,
                     rows,
                     {columns.begin * kFilterTaps, columns.end * kFilterTaps}};
  };
  const Range inputs = channels_of(slice);
  const Range outputs = piece(panel, panel_channels_, convolution_.output_shape.channels);
  return convolution_.transposed ? filters(inputs, outputs, convolution_.output_shape.channels)
                                 : filters(outputs, inputs, convolution_.input_shape.channels);
}

void WinogradSteps::multiply(Range batch, std::size_t slice, const float* inputs, const float* weights, float* products,
                             std::span<const Submatrix> upcoming) const {
  const std::size_t depth = channels_of(slice).size();
  const PackedLayout layout(batch.size(), depth);
  Prefetcher prefetcher(upcoming, kPoints * layout.steps());
  for (std::size_t point = 0; point < kPoints; ++point) {
    const PanelProduct product{.left = inputs + inputs_offset(slice) + point * inputs_stride_,
                               .panel = weights + point * weights_stride_,
                               .panel_stride = panel_channels_,
                               .depth = depth,
                               .result = products + point * products_stride_,
                               .accumulate = slice > 0};
    multiply_panel(layout, product, prefetcher);
  }
  multiply_columns({.left = inputs + inputs_offset(slice) + kEnergies * inputs_stride_,
                    .rows = batch.size(),
                    .panel = weights + kEnergies * weights_stride_,
                    .depth = blocks_of(slice).size(),
                    .result = products + kEnergies * products_stride_,
                    .accumulate = slice > 0});
}

void WinogradSteps::finish(Range batch, std::size_t panel, const float* products) const {
  const Range blocks = piece(panel, panel_channels_ / kChannelBlock, convolution_.output_shape.blocks());
  Tile sums;
  for (std::size_t row = 0; row < batch.size(); ++row) {
    const TileOrigin origin = grid_[batch.begin + row];
    for (std::size_t block = blocks.begin; block < blocks.end; ++block) {
      const float* points = products + row * panel_channels_ + (block - blocks.begin) * kChannelBlock;
      transform_products(points, products_stride_, sums);
      if (!verify_tile(convolution_, origin, block, points + kEnergies * products_stride_, sums)) {
        compute_tile_directly(convolution_, origin, block, sums);
      }
      write_tile(convolution_, origin, block, sums);
    }
  }
}

}  // namespace offload::kernels
