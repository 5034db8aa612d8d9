#include "core/kernels/conv3x3/filter_share.h"

#include <algorithm>
#include <array>

#include "core/kernels/common/panel_product.h"
#include "core/kernels/common/transpose.h"
#include "core/kernels/conv3x3/direct_tile.h"
#include "core/kernels/conv3x3/winograd_transforms.h"

namespace offload::kernels {
namespace {

// Each batch reads and writes all the products, so it must be deep enough to hide that.
constexpr std::size_t kMaxBatchTiles = 64;

// As many blocks of sums as stay in the level 1 cache, when there are few inputs.
constexpr std::size_t kDirectBlocks = 4;

}  // namespace

FilterShare::FilterShare(const FilterGradient& gradient, std::span<const std::size_t> images, Range tiles,
                         Range input_blocks, Range output_blocks)
    : gradient_(gradient),
      images_(images),
      grid_(gradient.cotangent.shape),
      tiles_per_image_(grid_.size() / gradient.input_shape.batch),
      tiles_(tiles),
      input_blocks_(input_blocks),
      output_blocks_(output_blocks),
      input_channels_(gradient.input_shape.channels_of(input_blocks.end - 1).end - input_blocks.begin * kChannelBlock),
      panel_channels_(register_tile().columns),
      panels_(ceil_div(output_blocks.size() * kChannelBlock, panel_channels_)),
      inputs_stride_(point_stride_for(kMaxBatchTiles, input_blocks.size() * kChannelBlock)),
      cotangents_stride_(point_stride_for(kMaxBatchTiles, panels_ * panel_channels_)),
      products_stride_(point_stride_for(input_channels_, panels_ * panel_channels_)) {}

std::size_t FilterShare::scratch_size() const {
  return kPoints * (inputs_stride_ + cotangents_stride_ + products_stride_);
}

void FilterShare::compute_directly(float* filters) const {
  const auto groups = Partition::at_most(output_blocks_, kDirectBlocks);
  for (std::size_t input = input_blocks_.begin; input < input_blocks_.end; ++input) {
    for (std::size_t g = 0; g < groups.parts(); ++g) compute_directly(input, groups[g], filters);
  }
}

void FilterShare::compute_by_winograd(float* scratch, float* filters) const {
  Surveys input_surveys{};
  Surveys cotangent_surveys{};
  float* const inputs = scratch;
  float* const cotangents = inputs + kPoints * inputs_stride_;
  float* const products = cotangents + kPoints * cotangents_stride_;
  const auto batches = Partition::at_most(tiles_, kMaxBatchTiles);
  for (std::size_t b = 0; b < batches.parts(); ++b) {
    transform_inputs(batches[b], inputs, input_surveys);
    transform_cotangents(batches[b], cotangents, cotangent_surveys);
    multiply(batches[b], inputs, cotangents, products);
  }
  finish(products, input_surveys, cotangent_surveys, filters);
}

void FilterShare::transform_inputs(Range batch, float* inputs, Surveys& surveys) const {
  const PaddedImage input = padded_input(gradient_);
  Patch buffer;
  for (std::size_t block = input_blocks_.begin; block < input_blocks_.end; ++block) {
    for (std::size_t tile = batch.begin; tile < batch.end; ++tile, inputs += kChannelBlock) {
      const SquareView patch = read_patch(input, origin_of(tile), block, buffer);
      transform_patch(patch, inputs, inputs_stride_);
      const SquareView middle{patch.values + patch.row_stride + kChannelBlock, patch.row_stride};
      add_to_survey(tile, middle, surveys[block - input_blocks_.begin]);
    }
  }
}

void FilterShare::transform_cotangents(Range batch, float* cotangents, Surveys& surveys) const {
  Tile buffer;
  for (std::size_t i = 0; i < panels_ * panel_channels_ / kChannelBlock; ++i) {
    // The last panel may be wider than the blocks that are left. It repeats one, whose products nobody reads.
    const std::size_t block = std::min(output_blocks_.begin + i, output_blocks_.end - 1);
    float* points = cotangents + panel_offset(i, batch.size());
    for (std::size_t tile = batch.begin; tile < batch.end; ++tile, points += panel_channels_) {
      const SquareView pixels = read_tile(gradient_.cotangent, origin_of(tile), block, buffer);
      transform_cotangent(pixels, points, cotangents_stride_);
      if (i < output_blocks_.size()) add_to_survey(tile, pixels, surveys[i]);
    }
  }
}

void FilterShare::add_to_survey(std::size_t tile, const SquareView& pixels, Survey& survey) const {
  survey.add(pixels);
  if (tile + 1 == tiles_.end || (tile + 1) % tiles_per_image_ == 0) survey.end_image();
}

void FilterShare::multiply(Range batch, const float* inputs, const float* cotangents, float* products) const {
  for (std::size_t point = 0; point < kPoints; ++point) {
    for (std::size_t panel = 0; panel < panels_; ++panel) {
      multiply_columns({.left = inputs + point * inputs_stride_,
                        .rows = input_channels_,
                        .panel = cotangents + point * cotangents_stride_ + panel * batch.size() * panel_channels_,
                        .depth = batch.size(),
                        .result = products + point * products_stride_ + panel * input_channels_ * panel_channels_,
                        .accumulate = batch.begin > tiles_.begin});
    }
  }
}

void FilterShare::finish(const float* products, const Surveys& inputs, const Surveys& cotangents,
                         float* filters) const {
  FilterScales scales;
  for (std::size_t output = output_blocks_.begin; output < output_blocks_.end; ++output) {
    const std::size_t outputs = gradient_.cotangent.shape.channels_of(output).size();
    const float* points = products + panel_offset(output - output_blocks_.begin, input_channels_);
    for (std::size_t input = input_blocks_.begin; input < input_blocks_.end; ++input) {
      FilterBlock sums = zero_sums(input);
      transform_filter_products(points, products_stride_, panel_channels_, sums, scales);
      if (verify_filters(inputs[input - input_blocks_.begin], cotangents[output - output_blocks_.begin], outputs,
                         scales, sums)) {
        write(sums, input, output, filters);
      } else {
        compute_directly(input, {output, output + 1}, filters);
      }
      points += sums.inputs * panel_channels_;
    }
  }
}

void FilterShare::compute_directly(std::size_t input_block, Range output_blocks, float* filters) const {
  std::array<FilterBlock, kDirectBlocks> sums;
  std::fill_n(sums.begin(), output_blocks.size(), zero_sums(input_block));

  const PaddedImage input = padded_input(gradient_);
  const Image& cotangent = gradient_.cotangent;
  Patch patch_buffer;
  Tile tile_buffer;
  for (std::size_t tile = tiles_.begin; tile < tiles_.end; ++tile) {
    const TileOrigin origin = origin_of(tile);
    const SquareView patch = read_patch(input, origin, input_block, patch_buffer);
    const std::size_t rows = std::min(kTileSize, cotangent.shape.height - origin.y);
    const std::size_t columns = std::min(kTileSize, cotangent.shape.width - origin.x);
    for (std::size_t i = 0; i < output_blocks.size(); ++i) {
      const SquareView pixels = read_tile(cotangent, origin, output_blocks.begin + i, tile_buffer);
      correlate_cotangent(patch, pixels, rows, columns, sums[i]);
    }
  }
  for (std::size_t i = 0; i < output_blocks.size(); ++i) write(sums[i], input_block, output_blocks.begin + i, filters);
}

TileOrigin FilterShare::origin_of(std::size_t tile) const {
  const TileOrigin origin = grid_[tile];
  return {images_[origin.image], origin.y, origin.x};
}

FilterBlock FilterShare::zero_sums(std::size_t input_block) const {
  return {.values = {}, .inputs = gradient_.input_shape.channels_of(input_block).size(), .reversed = gradient_.reverse};
}

void FilterShare::write(const FilterBlock& sums, std::size_t input_block, std::size_t output_block,
                        float* filters) const {
  const Range outputs = gradient_.cotangent.shape.channels_of(output_block);
  const std::size_t stride = gradient_.input_shape.channels * kFilterTaps;
  deinterleave_channels({outputs.size(), stride, sums.inputs * kFilterTaps}, sums.values.data(),
                        filters + outputs.begin * stride + input_block * kChannelBlock * kFilterTaps);
}

std::size_t FilterShare::panel_offset(std::size_t block, std::size_t rows) const {
  const std::size_t channel = block * kChannelBlock;
  return channel / panel_channels_ * rows * panel_channels_ + channel % panel_channels_;
}

}  // namespace offload::kernels
