// Every convolution algorithm computes a 4x4 tile of the output from a 6x6 patch of the input, one block of channels
// at a time. This is where they get their operands and leave their results, whatever the layouts, edges and padding.
#pragma once

#include <array>
#include <cstddef>

#include "core/kernels/common/tile.h"
#include "core/kernels/conv3x3/convolution.h"

namespace offload::kernels {

inline constexpr std::size_t kPatchSize = kTileSize + kFilterSize - 1;
inline constexpr std::size_t kFilterTaps = kFilterSize * kFilterSize;

using Patch = Square<kPatchSize>;

// The filters from one block of input channels to one block of output channels: [input][kFilterTaps][output].
struct alignas(kCacheLineBytes) FilterBlock {
  std::array<float, kChannelBlock * kFilterTaps * kChannelBlock> values;
  std::size_t inputs;
  bool reversed;

  // The output channels' weights for one tap, counted as a correlation does.
  [[nodiscard]] const float* tap(std::size_t input, std::size_t index) const { return &values[offset(input, index)]; }
  [[nodiscard]] float* tap(std::size_t input, std::size_t index) { return &values[offset(input, index)]; }

  [[nodiscard]] std::size_t offset(std::size_t input, std::size_t index) const {
    return (input * kFilterTaps + (reversed ? kFilterTaps - 1 - index : index)) * kChannelBlock;
  }
};

// A tile's first pixel, in the output before pooling.
struct TileOrigin {
  std::size_t image;
  std::size_t y;
  std::size_t x;
};

// The tiles of the whole batch, numbered in memory order.
class TileGrid {
 public:
  // Covers an image in which a tile takes `side` pixels each way.
  explicit TileGrid(const ImageShape& shape, std::size_t side = kTileSize)
      : images_(shape.batch), rows_(ceil_div(shape.height, side)), columns_(ceil_div(shape.width, side)) {}
  explicit TileGrid(const Convolution& convolution);

  [[nodiscard]] std::size_t size() const { return images_ * rows_ * columns_; }

  TileOrigin operator[](std::size_t tile) const {
    const std::size_t row = tile / columns_;
    return {row / rows_, row % rows_ * kTileSize, tile % columns_ * kTileSize};
  }

 private:
  std::size_t images_;
  std::size_t rows_;
  std::size_t columns_;
};

// A convolution's input.
struct PaddedImage {
  Image image;
  std::size_t top = 0;
  std::size_t left = 0;
};

// Of a Convolution or a FilterGradient.
PaddedImage padded_input(const auto& kernel) {
  return {{kernel.input_shape, kernel.input}, kernel.pad_top, kernel.pad_left};
}

// The input that a tile depends on, with zeros outside the image. Uses `buffer` only if a copy is needed.
SquareView read_patch(const PaddedImage& input, const TileOrigin& origin, std::size_t block, Patch& buffer);

// The same for the tile itself, in an image of the output's size.
SquareView read_tile(const Image& image, const TileOrigin& origin, std::size_t block, Tile& buffer);

// The kFilterTaps weights between two channels, as they are stored.
inline const float* filter_of(const Convolution& convolution, std::size_t input, std::size_t output) {
  const std::size_t filter = convolution.transposed ? input * convolution.output_shape.channels + output
                                                    : output * convolution.input_shape.channels + input;
  return convolution.weights + filter * kFilterTaps;
}

// How many rows and columns of a tile are in the output.
struct TileExtent {
  std::size_t rows;
  std::size_t columns;
};
TileExtent extent_of(const Convolution& convolution, const TileOrigin& origin);

// Output channels that do not exist get zero weights.
void read_filters(const Convolution& convolution, std::size_t input_block, std::size_t output_block,
                  FilterBlock& filters);

// Applies the bias, the activation and the pooling to a tile of sums, and stores what lies inside the output.
void write_tile(const Convolution& convolution, const TileOrigin& origin, std::size_t block, const Tile& sums);

}  // namespace offload::kernels
