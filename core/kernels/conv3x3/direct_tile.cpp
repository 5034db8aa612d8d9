#include "core/kernels/conv3x3/direct_tile.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/conv3x3/direct_tile.cpp"
#include <hwy/foreach_target.h>

#include "core/kernels/common/simd-inl.h"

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

void correlate_patch(const SquareView& patch, const FilterBlock& filters, bool accumulate, Tile& sums) {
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

void correlate_cotangent(const SquareView& patch, const SquareView& cotangent, std::size_t rows, std::size_t columns,
                         FilterBlock& sums) {
  for (std::size_t input = 0; input < sums.inputs; ++input) {
    for (std::size_t top = 0; top < kFilterSize; ++top) {
      Vectors<kFilterSize * kVectorsPerBlock> taps;
      HWY_UNROLL(16)
      for (Vector& tap : taps) tap = hn::Zero(kFloats);
      // Down the columns, because along a row GCC would keep the shared inputs in registers that the sums need.
      for (std::size_t x = 0; x < columns; ++x) {
        for (std::size_t y = 0; y < rows; ++y) {
          const auto pixel =
              load_strided<kVectorsPerBlock>(cotangent.values + y * cotangent.row_stride + x * kChannelBlock, kLanes);
          const float* inputs = patch.values + (top + y) * patch.row_stride + x * kChannelBlock + input;
          HWY_UNROLL(16)
          for (std::size_t i = 0; i < taps.size(); ++i) {
            taps[i] = scale_add(inputs[i / kVectorsPerBlock * kChannelBlock], pixel[i % kVectorsPerBlock], taps[i]);
          }
        }
      }
      HWY_UNROLL(16)
      for (std::size_t i = 0; i < taps.size(); ++i) {
        float* sum = sums.tap(input, top * kFilterSize + i / kVectorsPerBlock) + i % kVectorsPerBlock * kLanes;
        store(hn::Add(load(sum), taps[i]), sum);
      }
    }
  }
}

}  // namespace offload::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace offload::kernels {

HWY_EXPORT(correlate_patch);
HWY_EXPORT(correlate_cotangent);

void correlate_patch(const SquareView& patch, const FilterBlock& filters, bool accumulate, Tile& sums) {
  HWY_DYNAMIC_DISPATCH(correlate_patch)(patch, filters, accumulate, sums);
}

void correlate_cotangent(const SquareView& patch, const SquareView& cotangent, std::size_t rows, std::size_t columns,
                         FilterBlock& sums) {
  HWY_DYNAMIC_DISPATCH(correlate_cotangent)(patch, cotangent, rows, columns, sums);
}

}  // namespace offload::kernels
#endif
