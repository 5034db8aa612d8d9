// Small squares of pixels, one block of channels deep.
#pragma once

#include <array>
#include <cstddef>

#include "core/kernels/common/options.h"
#include "core/kernels/support/machine.h"

namespace offload::kernels {

inline constexpr std::size_t kTileSize = 4;
inline constexpr std::size_t kTilePixels = kTileSize * kTileSize;

// [kSize][kSize][kChannelBlock]
template <std::size_t kSize>
struct alignas(kCacheLineBytes) Square {
  static constexpr std::size_t kRowStride = kSize * kChannelBlock;
  std::array<float, kSize * kRowStride> values;
};
using Tile = Square<kTileSize>;

// A square that is either a copy or still inside its image.
struct SquareView {
  const float* values;
  std::size_t row_stride;
};

}  // namespace offload::kernels
