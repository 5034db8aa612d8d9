// The steps of a Winograd convolution. At each of the 36 points it is a matrix product, with a row for each tile.
//
// One more product, with a column for each block of input channels, multiplies the energies of patches and filters. It
// gives the variance that each tile's sums would have if no terms cancelled on purpose; see tile_accuracy.h.
#pragma once

#include <cstddef>
#include <span>

#include "core/kernels/common/product_schedule.h"
#include "core/kernels/conv3x3/convolution.h"
#include "core/kernels/conv3x3/tiles.h"

namespace offload::kernels {

class WinogradSteps final : public ProductSteps {
 public:
  // `slice_channels` is a multiple of kChannelBlock.
  WinogradSteps(const Convolution& convolution, std::size_t max_batch_tiles, std::size_t slice_channels);

  [[nodiscard]] std::size_t input_parts() const override;
  [[nodiscard]] std::size_t slices() const override;
  [[nodiscard]] std::size_t panels() const override;
  [[nodiscard]] std::size_t inputs_size() const override;
  [[nodiscard]] std::size_t weights_size() const override;
  [[nodiscard]] std::size_t products_size() const override;
  [[nodiscard]] Submatrix raw_weights(std::size_t slice, std::size_t panel) const override;

  void prepare_inputs(Range batch, std::size_t block, float* inputs) const override;
  void prepare_weights(std::size_t slice, std::size_t panel, float* weights) const override;
  void multiply(Range batch, std::size_t slice, const float* inputs, const float* weights, float* products,
                std::span<const Submatrix> upcoming) const override;
  void finish(Range batch, std::size_t panel, const float* products) const override;

 private:
  [[nodiscard]] Range channels_of(std::size_t slice) const;
  [[nodiscard]] Range blocks_of(std::size_t slice) const;
  [[nodiscard]] std::size_t inputs_offset(std::size_t slice) const;

  const Convolution& convolution_;
  TileGrid grid_;
  std::size_t slice_channels_;
  std::size_t panel_channels_;

  // Floats from one point's matrix to the next.
  std::size_t inputs_stride_;
  std::size_t weights_stride_;
  std::size_t products_stride_;
};

}  // namespace offload::kernels
