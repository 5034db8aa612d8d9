// The steps of a Winograd convolution, on pieces small enough for a cache.
//
// At each of the 36 points the convolution is a matrix product, [tiles, inputs] x [inputs, outputs]. The tiles are cut
// into batches, the input channels into slices and the output channels into panels. Any order of steps is right that
// transforms the operands, multiplies a batch and a panel over every slice in turn, and then finishes them.
#pragma once

#include <cstddef>

#include "core/kernels/convolution.h"
#include "core/kernels/partition.h"
#include "core/kernels/prefetcher.h"
#include "core/kernels/tiles.h"

namespace offload::kernels {

class WinogradSteps {
 public:
  // `slice_channels` is a multiple of kChannelBlock.
  WinogradSteps(const Convolution& convolution, std::size_t max_batch_tiles, std::size_t slice_channels);

  [[nodiscard]] std::size_t input_blocks() const;
  [[nodiscard]] std::size_t slices() const;
  [[nodiscard]] std::size_t panels() const;

  // The sizes of the buffers below, in floats and in whole cache lines.
  [[nodiscard]] std::size_t inputs_size() const;    // one batch, all slices
  [[nodiscard]] std::size_t weights_size() const;   // one slice and one panel
  [[nodiscard]] std::size_t products_size() const;  // one batch and one panel

  void transform_inputs(Range batch, std::size_t block, float* inputs) const;
  void transform_weights(std::size_t slice, std::size_t panel, float* weights) const;

  // What transform_weights reads. Empty past the last panel.
  [[nodiscard]] Submatrix raw_weights(std::size_t slice, std::size_t panel) const;

  // Overwrites the products for the first slice, and adds to them for the others. Prefetches `upcoming` meanwhile.
  void multiply(Range batch, std::size_t slice, const float* inputs, const float* weights, float* products,
                const Submatrix& upcoming = {}) const;

  void finish(Range batch, std::size_t panel, const float* products) const;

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
