#include "core/kernels/direct_tile.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/direct_tile.cpp"
#include <hwy/foreach_target.h>

#include "core/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace offload::kernels::HWY_NAMESPACE {
namespace {

// A strip is as many rows of the tile as fill half the registers with sums, and at least one.
constexpr std::size_t kRowVectors = kTileSize * kVectorsPerBlock;
constexpr std::size_t kStripRows = std::clamp<std::size_t>(HWY_REGISTERS / 2 / kRowVectors, 1, kTileSize);
constexpr std::size_t kStripVectors = kStripRows * kRowVectors;

using Strip = Vectors<kStripVectors>;

HWY_INLINE void add_tap(const float* pixels, std::size_t row_stride, const float* weights, Strip& strip) {
  const auto tap = load_strided<kVectorsPerBlock>(weights, kLanes);
  HWY_UNROLL(16)
  for (std::size_t i = 0; i < kStripVectors; ++i) {
    const std::size_t y = i / kRowVectors;
    const std::size_t x = i % kRowVectors / kVectorsPerBlock;
    strip[i] = scale_add(pixels[y * row_stride + x * kChannelBlock], tap[i % kVectorsPerBlock], strip[i]);
  }
}

}  // namespace

void correlate_patch(const PatchView& patch, const FilterBlock& filters, bool accumulate, Tile& sums) {
  for (std::size_t top = 0; top < kTileSize; top += kStripRows) {
    float* strip_sums = &sums.values[top * Tile::kRowStride];
    Strip strip;
    HWY_UNROLL(16)
    for (std::size_t i = 0; i < kStripVectors; ++i) {
      strip[i] = accumulate ? load(strip_sums + i * kLanes) : hn::Zero(kFloats);
    }
    for (std::size_t input = 0; input < filters.inputs; ++input) {
      for (std::size_t y = 0; y < kFilterSize; ++y) {
        const float* row = patch.values + (top + y) * patch.row_stride + input;
        HWY_UNROLL(3)
        for (std::size_t x = 0; x < kFilterSize; ++x) {
          add_tap(row + x * kChannelBlock, patch.row_stride, filters.tap(input, y * kFilterSize + x), strip);
        }
      }
    }
    store_strided(strip, strip_sums, kLanes);
  }
}

}  // namespace offload::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace offload::kernels {

HWY_EXPORT(correlate_patch);

void correlate_patch(const PatchView& patch, const FilterBlock& filters, bool accumulate, Tile& sums) {
  HWY_DYNAMIC_DISPATCH(correlate_patch)(patch, filters, accumulate, sums);
}

}  // namespace offload::kernels
#endif
