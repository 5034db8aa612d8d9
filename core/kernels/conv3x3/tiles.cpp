#include "core/kernels/conv3x3/tiles.h"

#include <hwy/cache_control.h>

#include <algorithm>

#include "core/kernels/common/blocks.h"
#include "core/kernels/common/epilogue.h"
#include "core/kernels/common/transpose.h"

namespace offload::kernels {
namespace {

constexpr std::size_t kPrefetchTiles = 2;

// Pixels along one side of a tile, once it is in the output.
std::size_t written_size(const Convolution& convolution) {
  return convolution.max_pool ? kTileSize / kPoolSize : kTileSize;
}

// Along one axis, the indices of the square at `origin` that fall on the image and not on its padding.
Range inside_image(std::size_t size, std::size_t origin, std::size_t padding, std::size_t extent) {
  return {std::max(padding, origin) - origin, std::min(size, padding + extent - origin)};
}

// Asks for the pixels of a blocked image that come kPrefetchTiles after a tile of `columns` that starts at `corner`.
// Rows of tiles are too short for the hardware to get ahead by itself.
HWY_INLINE void prefetch_ahead(const ImageShape& shape, const float* image, const float* corner, std::size_t rows,
                               std::size_t columns) {
  const std::size_t row_stride = shape.width * kChannelBlock;
  const std::size_t length = columns * kChannelBlock;
  const std::size_t first = static_cast<std::size_t>(corner - image) + kPrefetchTiles * length;
  if (first + rows * row_stride + length > shape.size()) return;
  for (std::size_t y = 0; y < rows; ++y) {
    for (std::size_t i = 0; i < length; i += kCacheLineFloats) hwy::Prefetch(image + first + y * row_stride + i);
  }
}

template <std::size_t kSize>
void clear_padding(Range rows, Range columns, Square<kSize>& square) {
  for (std::size_t y = 0; y < kSize; ++y) {
    for (std::size_t x = 0; x < kSize; ++x) {
      if (!rows.contains(y) || !columns.contains(x)) {
        std::fill_n(&square.values[y * square.kRowStride + x * kChannelBlock], kChannelBlock, 0.0F);
      }
    }
  }
}

template <std::size_t kSize>
SquareView read_square(const PaddedImage& input, const TileOrigin& origin, std::size_t block, Square<kSize>& buffer) {
  const ImageShape& shape = input.image.shape;
  const Range rows = inside_image(kSize, origin.y, input.top, shape.height);
  const Range columns = inside_image(kSize, origin.x, input.left, shape.width);
  const auto source = [&](std::size_t row) {
    return input.image.values +
           shape.offset(origin.image, block, origin.y + row - input.top, origin.x + columns.begin - input.left);
  };

  if (shape.layout == Layout::kBlocked)
    prefetch_ahead(shape, input.image.values, source(rows.begin), rows.size(), kTileSize);
  if (rows.size() < kSize || columns.size() < kSize) {
    clear_padding(rows, columns, buffer);
  } else if (shape.layout == Layout::kBlocked) {
    return {source(0), shape.width * kChannelBlock};
  }
  for (std::size_t row = rows.begin; row < rows.end; ++row) {
    float* target = &buffer.values[row * buffer.kRowStride + columns.begin * kChannelBlock];
    if (shape.layout == Layout::kBlocked) {
      copy_blocks(source(row), columns.size(), target);
    } else {
      interleave_channels({shape.channels_of(block).size(), shape.plane_size(), columns.size()}, source(row), target);
    }
  }
  return {buffer.values.data(), buffer.kRowStride};
}

void finish(const Convolution& convolution, const TileOrigin& origin, std::size_t block, const Tile& sums,
            float* results, std::size_t row_stride) {
  if (convolution.mask.values != nullptr) {
    Tile buffer;
    const SquareView mask = read_tile(convolution.mask, origin, block, buffer);
    return finish_masked_tile(convolution.activation, mask, sums, results, row_stride);
  }
  const Epilogue epilogue{convolution.bias, convolution.output_shape.channels_of(block), convolution.activation,
                          convolution.is_floored};
  (convolution.max_pool ? finish_pooled_tile : finish_tile)(epilogue, sums, results, row_stride);
}

}  // namespace

TileGrid::TileGrid(const Convolution& convolution) : TileGrid(convolution.output_shape, written_size(convolution)) {}

SquareView read_patch(const PaddedImage& input, const TileOrigin& origin, std::size_t block, Patch& buffer) {
  return read_square(input, origin, block, buffer);
}

SquareView read_tile(const Image& image, const TileOrigin& origin, std::size_t block, Tile& buffer) {
  return read_square({image}, origin, block, buffer);
}

TileExtent extent_of(const Convolution& convolution, const TileOrigin& origin) {
  const std::size_t pooled = kTileSize / written_size(convolution);
  return {std::min(kTileSize, convolution.output_shape.height * pooled - origin.y),
          std::min(kTileSize, convolution.output_shape.width * pooled - origin.x)};
}

void read_filters(const Convolution& convolution, std::size_t input_block, std::size_t output_block,
                  FilterBlock& filters) {
  const Range inputs = convolution.input_shape.channels_of(input_block);
  const Range outputs = convolution.output_shape.channels_of(output_block);
  filters.inputs = inputs.size();
  filters.reversed = convolution.reverse;
  if (outputs.empty()) {
    filters.values.fill(0.0F);
  } else if (convolution.transposed) {
    for (std::size_t input = 0; input < inputs.size(); ++input) {
      interleave_channels({outputs.size(), kFilterTaps, kFilterTaps},
                          filter_of(convolution, inputs.begin + input, outputs.begin),
                          &filters.values[input * kFilterTaps * kChannelBlock]);
    }
  } else {
    const std::size_t stride = convolution.input_shape.channels * kFilterTaps;
    interleave_channels({outputs.size(), stride, inputs.size() * kFilterTaps},
                        filter_of(convolution, inputs.begin, outputs.begin), filters.values.data());
  }
}

void write_tile(const Convolution& convolution, const TileOrigin& origin, std::size_t block, const Tile& sums) {
  const ImageShape& shape = convolution.output_shape;
  const std::size_t size = written_size(convolution);
  const Range rows = piece(origin.y / kTileSize, size, shape.height);
  const Range columns = piece(origin.x / kTileSize, size, shape.width);
  const auto target = [&](std::size_t y) {
    return convolution.output + shape.offset(origin.image, block, y, columns.begin);
  };

  if (shape.layout == Layout::kBlocked && rows.size() == size && columns.size() == size) {
    // Stores that miss the cache hold up everything behind them.
    prefetch_ahead(shape, convolution.output, target(rows.begin), size, size);
    finish(convolution, origin, block, sums, target(rows.begin), shape.width * kChannelBlock);
    return;
  }
  Tile finished;
  finish(convolution, origin, block, sums, finished.values.data(), Tile::kRowStride);
  for (std::size_t y = rows.begin; y < rows.end; ++y) {
    const float* source = &finished.values[(y - rows.begin) * Tile::kRowStride];
    if (shape.layout == Layout::kBlocked) {
      copy_blocks(source, columns.size(), target(y));
    } else {
      deinterleave_channels({shape.channels_of(block).size(), shape.plane_size(), columns.size()}, source, target(y));
    }
  }
}

}  // namespace offload::kernels
