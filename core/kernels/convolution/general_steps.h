// The steps of a convolution with any window: one matrix product for each tap, with a row for each output pixel.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "core/kernels/common/product_schedule.h"
#include "core/kernels/convolution/general_convolution.h"

namespace offload::kernels {

// What each result is a sum over. Blocks of few channels would be mostly empty, so such a window is *unfolded*: it
// counts as a single tap, with a channel for each of a filter's weights.
struct Depth {
  std::size_t taps;
  std::size_t channels;
};
Depth depth_of(const GeneralConvolution& convolution);

class GeneralSteps final : public ProductSteps {
 public:
  // `slice_channels` is a multiple of kChannelBlock.
  GeneralSteps(const GeneralConvolution& convolution, std::size_t max_batch_rows, std::size_t slice_channels);

  [[nodiscard]] std::size_t input_parts() const override;
  [[nodiscard]] std::size_t slices() const override;
  [[nodiscard]] std::size_t panels() const override;
  [[nodiscard]] std::size_t inputs_size() const override;
  [[nodiscard]] std::size_t weights_size() const override;
  [[nodiscard]] std::size_t products_size() const override;
  [[nodiscard]] Submatrix raw_weights(std::size_t slice, std::size_t panel) const override;
  [[nodiscard]] std::array<Submatrix, 2> finish_operands(Range batch, std::size_t panel) const override;

  void prepare_inputs(Range batch, std::size_t part, float* inputs) const override;
  void prepare_weights(std::size_t slice, std::size_t panel, float* weights) const override;
  void multiply(Range batch, std::size_t slice, const float* inputs, const float* weights, float* products,
                std::span<const Submatrix> upcoming) const override;
  void finish(Range batch, std::size_t panel, const float* products) const override;

 private:
  struct Pixel {
    std::size_t image;
    std::size_t y;
    std::size_t x;
  };

  // Of a weight in its filter: where its input is, from the window's first pixel.
  struct Source {
    std::size_t tap_y;
    std::size_t tap_x;
    std::size_t offset;
  };

  [[nodiscard]] Source source_of(std::size_t channel, std::size_t tap) const;
  [[nodiscard]] Pixel pixel_at(std::size_t index) const;
  void advance(Pixel& pixel) const;

  [[nodiscard]] Range channels_of(std::size_t slice) const { return piece(slice, slice_channels_, depth_.channels); }
  [[nodiscard]] std::size_t matrix_offset(std::size_t slice, std::size_t tap) const;

  // Both fill the rows of one group, which starts at `first`, in each matrix.
  void copy_taps(Pixel first, Range group, float* inputs) const;
  void unfold_windows(Pixel first, Range group, float* inputs) const;

  // Where a row's floats are for a block of channels, in the matrix of the first tap.
  [[nodiscard]] std::size_t packed_offset(Range group, std::size_t block) const;

  const GeneralConvolution& convolution_;
  Depth depth_;
  std::size_t max_batch_rows_;
  std::size_t slice_channels_;
  std::size_t panel_channels_;
  std::vector<Source> sources_;  // of an unfolded window, in whole blocks; otherwise empty
};

}  // namespace offload::kernels
