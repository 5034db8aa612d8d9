#include "core/kernels/conv3x3/tile_accuracy.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <optional>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/conv3x3/tile_accuracy.cpp"
#include <hwy/foreach_target.h>

#include "core/kernels/common/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace offload::kernels::HWY_NAMESPACE {
namespace {

// A channel's scale is its largest sum in the tile, or its expected one if that is larger. The error is up to about
// 2^-19 of the scale, so terms that add up to this fraction of it are enough for an accurate sum.
constexpr float kSmall = 0x1p-6F;

// One sum in thirty is that small by chance, which is too many to look into. But a weak window makes sums small in
// company: in every channel of a pixel, or else in this many pixels of a channel.
constexpr float kManyPixels = 5;

// A sum below this fraction of the scale is in doubt even by itself.
constexpr float kTiny = 0x1p-12F;

using Mask = hn::Mask<Floats>;

// One sum's window.
struct Site {
  TileOrigin pixel;
  std::size_t output;
};

// Whether the magnitudes of its terms add up to more than `enough`.
bool outweighs(const Convolution& convolution, const Site& site, float enough) {
  const ImageShape& shape = convolution.input_shape;
  float total = 0;
  for (std::size_t input = 0; input < shape.channels && total <= enough; ++input) {
    const float* filter = filter_of(convolution, input, site.output);
    const float* channel = convolution.input + input % kChannelBlock * shape.channel_stride();
    for (std::size_t tap = 0; tap < kFilterTaps; ++tap) {
      // On the padding at the top or the left, these wrap around.
      const std::size_t y = site.pixel.y + tap / kFilterSize - convolution.pad_top;
      const std::size_t x = site.pixel.x + tap % kFilterSize - convolution.pad_left;
      if (y >= shape.height || x >= shape.width) continue;
      const float weight = filter[convolution.reverse ? kFilterTaps - 1 - tap : tap];
      total += std::abs(weight * channel[shape.offset(site.pixel.image, input / kChannelBlock, y, x)]);
    }
  }
  return total > enough;
}

// A bit for each pixel of a tile's patch, which is set unless all its channels are zero.
std::uint64_t find_occupied(const Convolution& convolution, const TileOrigin& origin) {
  std::uint64_t occupied = 0;
  Patch buffer;
  for (std::size_t block = 0; block < convolution.input_shape.blocks(); ++block) {
    const SquareView patch = read_patch(padded_input(convolution), origin, block, buffer);
    const std::size_t channels = convolution.input_shape.channels_of(block).size();
    for (std::size_t c = 0; c < channels; c += kLanes) {
      const Mask exists = hn::FirstN(kFloats, channels - c);
      for (std::size_t y = 0; y < kPatchSize; ++y) {
        HWY_UNROLL(6)
        for (std::size_t x = 0; x < kPatchSize; ++x) {
          const Vector pixel = load(patch.values + y * patch.row_stride + x * kChannelBlock + c);
          const bool is_zero = hn::AllFalse(kFloats, hn::And(exists, hn::Ne(pixel, hn::Zero(kFloats))));
          occupied |= std::uint64_t{!is_zero} << (y * kPatchSize + x);
        }
      }
    }
  }
  return occupied;
}

// One vector of a tile's channels.
class Inquiry {
 public:
  HWY_INLINE Inquiry(float* sums, const float* variances) : sums_(sums) {
    // Nothing that is added to an Inf or a NaN makes it finite again, so one test of the total does for all.
    Vector total = load(variances);
    Vector largest = hn::Zero(kFloats);
    smallest_ = hn::Inf(kFloats);
    HWY_UNROLL(4)
    for (std::size_t pixel = 0; pixel < kTilePixels; pixel += kTileSize) {
      const Vectors<kTileSize> row{size(pixel), size(pixel + 1), size(pixel + 2), size(pixel + 3)};
      total = hn::Add(total, hn::Add(hn::Add(row[0], row[1]), hn::Add(row[2], row[3])));
      largest = hn::Max(largest, hn::Max(hn::Max(row[0], row[1]), hn::Max(row[2], row[3])));
      smallest_ = hn::Min(smallest_, hn::Min(hn::Min(row[0], row[1]), hn::Min(row[2], row[3])));
    }
    is_finite_ = hn::AllTrue(kFloats, hn::IsFinite(total));
    small_ = hn::Mul(splat(kSmall), largest);
    scale_ = hn::Max(largest, hn::Sqrt(load(variances)));
  }

  // The transforms spread one Inf or NaN over the whole tile, and can overflow where the sums would not.
  [[nodiscard]] bool is_finite() const { return is_finite_; }

  // Whether any sum is in doubt, if the whole tile is in the output.
  [[nodiscard]] HWY_INLINE bool has_doubts() const {
    bool has_quiet_pixel = false;
    HWY_UNROLL(16)
    for (std::size_t pixel = 0; pixel < kTilePixels; ++pixel) has_quiet_pixel |= is_quiet(pixel);
    const Mask is_doubtful = hn::Or(is_tiny(smallest_), is_often_small({kTileSize, kTileSize}));
    // Where the scale is zero, so is every term.
    const Mask has_terms = hn::Gt(scale_, hn::Zero(kFloats));
    return !hn::AllFalse(kFloats, has_quiet_pixel ? has_terms : hn::And(is_doubtful, has_terms));
  }

  // Whether all doubts about the sums in the output could be settled. `output` is the first channel.
  [[nodiscard]] HWY_NOINLINE bool settle(const Convolution& convolution, const TileOrigin& origin, std::size_t output) {
    constexpr std::uint64_t kWindow = 0b111 | 0b111 << kPatchSize | 0b111 << 2 * kPatchSize;
    const TileExtent extent = extent_of(convolution, origin);
    const Mask is_suspect = is_often_small(extent);
    std::optional<std::uint64_t> occupied;
    for (std::size_t y = 0; y < extent.rows; ++y) {
      for (std::size_t x = 0; x < extent.columns; ++x) {
        const std::size_t pixel = y * kTileSize + x;
        Mask is_doubtful = hn::Or(is_tiny(size(pixel)), hn::And(is_suspect, is_small(pixel)));
        if (is_quiet(pixel)) {
          if (!occupied) occupied = find_occupied(convolution, origin);
          if ((*occupied >> (y * kPatchSize + x) & kWindow) == 0) {
            store(hn::Zero(kFloats), sums_ + pixel * kChannelBlock);
            continue;
          }
          is_doubtful = is_small(pixel);
        }
        if (!have_large_terms(convolution, {{origin.image, origin.y + y, origin.x + x}, output}, is_doubtful))
          return false;
      }
    }
    return true;
  }

 private:
  [[nodiscard]] HWY_INLINE Vector size(std::size_t pixel) const { return hn::Abs(load(sums_ + pixel * kChannelBlock)); }
  [[nodiscard]] HWY_INLINE Mask is_tiny(Vector size) const { return hn::Lt(size, hn::Mul(splat(kTiny), scale_)); }
  [[nodiscard]] HWY_INLINE Mask is_small(std::size_t pixel) const { return hn::Le(size(pixel), small_); }
  [[nodiscard]] HWY_INLINE bool is_quiet(std::size_t pixel) const { return hn::AllTrue(kFloats, is_small(pixel)); }

  [[nodiscard]] HWY_INLINE Mask is_often_small(const TileExtent& extent) const {
    Vector count = hn::Zero(kFloats);
    HWY_UNROLL(4)
    for (std::size_t y = 0; y < extent.rows; ++y) {
      Vector in_row = hn::Zero(kFloats);
      HWY_UNROLL(4)
      for (std::size_t x = 0; x < extent.columns; ++x) {
        in_row = hn::MaskedAddOr(in_row, is_small(y * kTileSize + x), in_row, splat(1));
      }
      count = hn::Add(count, in_row);
    }
    return hn::Ge(count, splat(kManyPixels));
  }

  // Of the chosen channels, counted from the site's.
  [[nodiscard]] bool have_large_terms(const Convolution& convolution, const Site& first, Mask chosen) const {
    chosen = hn::And(chosen, hn::Gt(scale_, hn::Zero(kFloats)));
    for (std::uint64_t lanes = hn::BitsFromMask(kFloats, chosen); lanes != 0; lanes &= lanes - 1) {
      const auto lane = static_cast<std::size_t>(std::countr_zero(lanes));
      if (!outweighs(convolution, {first.pixel, first.output + lane}, kSmall * hn::ExtractLane(scale_, lane)))
        return false;
    }
    return true;
  }

  Vector smallest_;
  Vector small_;
  Vector scale_;
  float* sums_;
  bool is_finite_;
};

}  // namespace

bool verify_tile(const Convolution& convolution, const TileOrigin& origin, std::size_t block, const float* variances,
                 Tile& sums) {
  for (std::size_t c = 0; c < kChannelBlock; c += kLanes) {
    Inquiry inquiry(&sums.values[c], variances + c);
    if (!inquiry.is_finite()) return false;
    if (inquiry.has_doubts() && !inquiry.settle(convolution, origin, block * kChannelBlock + c)) return false;
  }
  return true;
}

}  // namespace offload::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace offload::kernels {

HWY_EXPORT(verify_tile);

bool verify_tile(const Convolution& convolution, const TileOrigin& origin, std::size_t block, const float* variances,
                 Tile& sums) {
  return HWY_DYNAMIC_DISPATCH(verify_tile)(convolution, origin, block, variances, sums);
}

}  // namespace offload::kernels
#endif
