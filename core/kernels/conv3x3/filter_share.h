// One task of a filter gradient: what some tiles contribute to the filters between some of the channels.
//
// At each of Winograd's 36 points that is a matrix product, [inputs, tiles] x [tiles, outputs]. The tiles are
// transformed and multiplied a batch at a time, and only the total of the products is transformed back.
#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "core/kernels/conv3x3/filter_accuracy.h"
#include "core/kernels/conv3x3/filter_gradient.h"
#include "core/kernels/conv3x3/tiles.h"
#include "core/kernels/support/partition.h"

namespace offload::kernels {

// Each share transforms its own operands, which for 128 channels each way costs a tenth of multiplying them. With more,
// its working memory would crowd the other workers' out of the last-level cache.
inline constexpr std::size_t kMaxShareBlocks = 8;

class FilterShare {
 public:
  // The tiles are numbered as if the batch had only the given images.
  FilterShare(const FilterGradient& gradient, std::span<const std::size_t> images, Range tiles, Range input_blocks,
              Range output_blocks);

  // In floats and in whole cache lines.
  [[nodiscard]] std::size_t scratch_size() const;

  // Each overwrites this share's part of `filters`, an array like the gradient's output.
  void compute_by_winograd(float* scratch, float* filters) const;
  void compute_directly(float* filters) const;

 private:
  using Surveys = std::array<Survey, kMaxShareBlocks>;  // by block, counted from the share's first

  void transform_inputs(Range batch, float* inputs, Surveys& surveys) const;
  void transform_cotangents(Range batch, float* cotangents, Surveys& surveys) const;
  void add_to_survey(std::size_t tile, const SquareView& pixels, Survey& survey) const;
  void multiply(Range batch, const float* inputs, const float* cotangents, float* products) const;
  void finish(const float* products, const Surveys& inputs, const Surveys& cotangents, float* filters) const;

  void compute_directly(std::size_t input_block, Range output_blocks, float* filters) const;

  [[nodiscard]] TileOrigin origin_of(std::size_t tile) const;
  [[nodiscard]] FilterBlock zero_sums(std::size_t input_block) const;
  void write(const FilterBlock& sums, std::size_t input_block, std::size_t output_block, float* filters) const;

  // Where a block of outputs starts, counted from the first, in a row of panels that have `rows` rows each.
  [[nodiscard]] std::size_t panel_offset(std::size_t block, std::size_t rows) const;

  const FilterGradient& gradient_;
  std::span<const std::size_t> images_;
  TileGrid grid_;
  std::size_t tiles_per_image_;
  Range tiles_;
  Range input_blocks_;
  Range output_blocks_;
  std::size_t input_channels_;
  std::size_t panel_channels_;
  std::size_t panels_;

  // Floats from one point's matrix to the next.
  std::size_t inputs_stride_;
  std::size_t cotangents_stride_;
  std::size_t products_stride_;
};

}  // namespace offload::kernels
