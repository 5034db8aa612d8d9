#include "core/kernels/tiles.h"

#include <hwy/cache_control.h>

#include <algorithm>

#include "core/kernels/blocks.h"
#include "core/kernels/epilogue.h"
#include "core/kernels/transpose.h"

namespace offload::kernels {
namespace {

constexpr std::size_t kPrefetchTiles = 2;

// Pixels along one side of a tile, once it is in the output.
std::size_t written_size(const Convolution& convolution) {
  return convolution.max_pool ? kTileSize / kPoolSize : kTileSize;
}

// Along one axis, the indices of the patch at `origin` that fall on the image and not on its padding.
Range inside_image(std::size_t origin, std::size_t padding, std::size_t extent) {
  return {std::max(padding, origin) - origin, std::min(kPatchSize, padding + extent - origin)};
}

void clear_padding(Range rows, Range columns, Patch& patch) {
  for (std::size_t y = 0; y < kPatchSize; ++y) {
    for (std::size_t x = 0; x < kPatchSize; ++x) {
      if (!rows.contains(y) || !columns.contains(x)) {
        std::fill_n(&patch.values[y * Patch::kRowStride + x * kChannelBlock], kChannelBlock, 0.0F);
      }
    }
  }
}

}  // namespace

TileGrid::TileGrid(const Convolution& convolution)
    : images_(convolution.output_shape.batch),
      rows_(ceil_div(convolution.output_shape.height, written_size(convolution))),
      columns_(ceil_div(convolution.output_shape.width, written_size(convolution))) {}

PatchView read_patch(const Convolution& convolution, const TileOrigin& origin, std::size_t block, Patch& buffer) {
  const ImageShape& shape = convolution.input_shape;
  const Range rows = inside_image(origin.y, convolution.pad_top, shape.height);
  const Range columns = inside_image(origin.x, convolution.pad_left, shape.width);
  const auto source = [&](std::size_t row) {
    return convolution.input + shape.offset(origin.image, block, origin.y + row - convolution.pad_top,
                                            origin.x + columns.begin - convolution.pad_left);
  };

  if (rows.size() < kPatchSize || columns.size() < kPatchSize) {
    clear_padding(rows, columns, buffer);
  } else if (shape.layout == Layout::kBlocked) {
    return {source(0), shape.width * kChannelBlock};
  }
  for (std::size_t row = rows.begin; row < rows.end; ++row) {
    float* target = &buffer.values[row * Patch::kRowStride + columns.begin * kChannelBlock];
    if (shape.layout == Layout::kBlocked) {
      copy_blocks(source(row), columns.size(), target);
    } else {
      interleave_channels({shape.channels_of(block).size(), shape.plane_size(), columns.size()}, source(row), target);
    }
  }
  return {buffer.values.data(), Patch::kRowStride};
}

void read_filters(const Convolution& convolution, std::size_t input_block, std::size_t output_block,
                  FilterBlock& filters) {
  const Range inputs = convolution.input_shape.channels_of(input_block);
  const Range outputs = convolution.output_shape.channels_of(output_block);
  const std::size_t stride = convolution.input_shape.channels * kFilterTaps;
  const std::size_t offset = outputs.empty() ? 0 : outputs.begin * stride + inputs.begin * kFilterTaps;
  filters.inputs = inputs.size();
  filters.reversed = convolution.reverse;
  interleave_channels({outputs.size(), stride, inputs.size() * kFilterTaps}, convolution.weights + offset,
                      filters.values.data());
}

void write_tile(const Convolution& convolution, const TileOrigin& origin, std::size_t block, const Tile& sums) {
  const ImageShape& shape = convolution.output_shape;
  const Range channels = shape.channels_of(block);
  const Epilogue epilogue{convolution.bias, channels, convolution.activation};
  const auto finish = convolution.max_pool ? finish_pooled_tile : finish_tile;

  const std::size_t size = written_size(convolution);
  const Range rows = piece(origin.y / kTileSize, size, shape.height);
  const Range columns = piece(origin.x / kTileSize, size, shape.width);
  const auto target = [&](std::size_t y) {
    return convolution.output + shape.offset(origin.image, block, y, columns.begin);
  };

  if (shape.layout == Layout::kBlocked && rows.size() == size && columns.size() == size) {
    // Stores that miss the cache hold up everything behind them, so ask now for a tile further along the row.
    const Range ahead = piece(origin.x / kTileSize + kPrefetchTiles, size, shape.width);
    for (std::size_t y = rows.begin; y < rows.end; ++y) {
      for (std::size_t x = ahead.begin; x < ahead.end; ++x) {
        hwy::Prefetch(target(y) + (x - columns.begin) * kChannelBlock);
      }
    }
    finish(epilogue, sums, target(rows.begin), shape.width * kChannelBlock);
    return;
  }
  Tile finished;
  finish(epilogue, sums, finished.values.data(), Tile::kRowStride);
  for (std::size_t y = rows.begin; y < rows.end; ++y) {
    const float* source = &finished.values[(y - rows.begin) * Tile::kRowStride];
    if (shape.layout == Layout::kBlocked) {
      copy_blocks(source, columns.size(), target(y));
    } else {
      deinterleave_channels({channels.size(), shape.plane_size(), columns.size()}, source, target(y));
    }
  }
}

}  // namespace offload::kernels
