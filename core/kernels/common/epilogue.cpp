#include "core/kernels/common/epilogue.h"

#include <algorithm>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/common/epilogue.cpp"
#include <hwy/foreach_target.h>

#include "core/kernels/common/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace offload::kernels::HWY_NAMESPACE {
namespace {

// Comparisons, because what Max does with NaN and signed zeros differs between targets.
HWY_INLINE Vector apply_mask(Activation activation, Vector mask, Vector x) {
  const Vector zero = hn::Zero(kFloats);
  switch (activation) {
    case Activation::kNone:
      break;
    case Activation::kMaxWithZero:
      return hn::IfThenZeroElse(hn::Le(mask, zero), x);
    case Activation::kZeroIfNegative:
      return hn::IfThenZeroElse(hn::Lt(mask, zero), x);
    case Activation::kKeepIfPositive:
      return hn::IfThenElseZero(hn::Gt(mask, zero), x);
  }
  return x;
}

HWY_INLINE Vector activate(Activation activation, Vector x) { return apply_mask(activation, x, x); }

// IEEE 754's `maximum`. Its sign bit is set only if all the operands' are, which settles ties between zeros.
HWY_INLINE Vector maximum(Vector a, Vector b, Vector c, Vector d) {
  const Vector magnitude = hn::Max(hn::Max(a, b), hn::Max(c, d));
  const Vector ordered = hn::CopySign(magnitude, hn::And(hn::And(a, b), hn::And(c, d)));
  const auto any_nan = hn::Or(hn::IsEitherNaN(a, b), hn::IsEitherNaN(c, d));
  return hn::IfThenElse(any_nan, splat(std::numeric_limits<float>::quiet_NaN()), ordered);
}

HWY_INLINE Vector floored_maximum(Vector a, Vector b, Vector c, Vector d) {
  const Vector lowest = splat(std::numeric_limits<float>::lowest());
  const auto floored = [&](Vector x) HWY_ATTR { return hn::IfThenElse(hn::Gt(x, lowest), x, lowest); };
  return maximum(floored(a), floored(b), floored(c), floored(d));
}

// The bias of a vector of channels, counted from the epilogue's first. Adding -0.0 is what changes nothing.
HWY_INLINE Vector load_bias(const Epilogue& epilogue, std::size_t first) {
  if (epilogue.bias == nullptr || first >= epilogue.channels.size()) {
    return splat(-0.0F);
  }
  return hn::LoadN(kFloats, epilogue.bias + epilogue.channels.begin + first, epilogue.channels.size() - first);
}

HWY_INLINE Vectors<kTileSize> finish_tile_row(Activation activation, Vector bias, const float* sums) {
  Vectors<kTileSize> pixels = load_strided<kTileSize>(sums, kChannelBlock);
  HWY_UNROLL(4)
  for (Vector& pixel : pixels) {
    pixel = activate(activation, hn::Add(pixel, bias));
  }
  return pixels;
}

}  // namespace

void finish_rows(const Epilogue& epilogue, const float* sums, float* results, const Rows& rows) {
  const Activation activation = epilogue.activation;
  const auto [count, sums_stride, results_stride] = rows;
  for (std::size_t c = 0; c < epilogue.channels.size(); c += kLanes) {
    const Vector bias = load_bias(epilogue, c);
    const std::size_t lanes = std::min(kLanes, epilogue.channels.size() - c);
    for (std::size_t r = 0; r < count; ++r) {
      const Vector sum = hn::Add(load(sums + r * sums_stride + c), bias);
      store_some(activate(activation, sum), results + r * results_stride + c, lanes);
    }
  }
}

void finish_pixels(const Epilogue& epilogue, std::size_t pixels, const float* sums, std::size_t stride,
                   const float* addends, float* results) {
  const Activation activation = epilogue.activation;
  Vectors<kVectorsPerBlock> bias;
  HWY_UNROLL(4)
  for (std::size_t v = 0; v < kVectorsPerBlock; ++v) bias[v] = load_bias(epilogue, v * kLanes);
  for (std::size_t i = 0; i < pixels; ++i) {
    HWY_UNROLL(4)
    for (std::size_t v = 0; v < kVectorsPerBlock; ++v) {
      const std::size_t place = i * kChannelBlock + v * kLanes;
      const Vector sum = hn::Add(load(sums + i * stride + v * kLanes), bias[v]);
      store(activate(activation, addends == nullptr ? sum : hn::Add(sum, load(addends + place))), results + place);
    }
  }
}

void finish_tile(const Epilogue& epilogue, const Tile& sums, float* results, std::size_t row_stride) {
  for (std::size_t c = 0; c < kChannelBlock; c += kLanes) {
    const Vector bias = load_bias(epilogue, c);
    for (std::size_t y = 0; y < kTileSize; ++y) {
      const auto pixels = finish_tile_row(epilogue.activation, bias, &sums.values[y * Tile::kRowStride + c]);
      store_strided(pixels, results + y * row_stride + c, kChannelBlock);
    }
  }
}

void finish_pooled_tile(const Epilogue& epilogue, const Tile& sums, float* results, std::size_t row_stride) {
  for (std::size_t c = 0; c < kChannelBlock; c += kLanes) {
    const Vector bias = load_bias(epilogue, c);
    for (std::size_t y = 0; y < kTileSize; y += kPoolSize) {
      const auto upper = finish_tile_row(epilogue.activation, bias, &sums.values[y * Tile::kRowStride + c]);
      const auto lower = finish_tile_row(epilogue.activation, bias, &sums.values[(y + 1) * Tile::kRowStride + c]);
      const auto pool = [&](std::size_t x) HWY_ATTR {
        return epilogue.is_floored ? floored_maximum(upper[x], upper[x + 1], lower[x], lower[x + 1])
                                   : maximum(upper[x], upper[x + 1], lower[x], lower[x + 1]);
      };
      const Vectors<2> maxima{pool(0), pool(2)};
      store_strided(maxima, results + y / kPoolSize * row_stride + c, kChannelBlock);
    }
  }
}

void finish_masked_tile(Activation activation, const SquareView& mask, const Tile& sums, float* results,
                        std::size_t row_stride) {
  for (std::size_t y = 0; y < kTileSize; ++y) {
    const float* tested = mask.values + y * mask.row_stride;
    for (std::size_t i = 0; i < Tile::kRowStride; i += kLanes) {
      const Vector sum = load(&sums.values[y * Tile::kRowStride + i]);
      store(apply_mask(activation, load(tested + i), sum), results + y * row_stride + i);
    }
  }
}

}  // namespace offload::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace offload::kernels {

HWY_EXPORT(finish_rows);
HWY_EXPORT(finish_pixels);
HWY_EXPORT(finish_tile);
HWY_EXPORT(finish_pooled_tile);
HWY_EXPORT(finish_masked_tile);

void finish_rows(const Epilogue& epilogue, const float* sums, float* results, const Rows& rows) {
  HWY_DYNAMIC_DISPATCH(finish_rows)(epilogue, sums, results, rows);
}

void finish_pixels(const Epilogue& epilogue, std::size_t pixels, const float* sums, std::size_t stride,
                   const float* addends, float* results) {
  HWY_DYNAMIC_DISPATCH(finish_pixels)(epilogue, pixels, sums, stride, addends, results);
}

void finish_tile(const Epilogue& epilogue, const Tile& sums, float* results, std::size_t row_stride) {
  HWY_DYNAMIC_DISPATCH(finish_tile)(epilogue, sums, results, row_stride);
}

void finish_pooled_tile(const Epilogue& epilogue, const Tile& sums, float* results, std::size_t row_stride) {
  HWY_DYNAMIC_DISPATCH(finish_pooled_tile)(epilogue, sums, results, row_stride);
}

void finish_masked_tile(Activation activation, const SquareView& mask, const Tile& sums, float* results,
                        std::size_t row_stride) {
  HWY_DYNAMIC_DISPATCH(finish_masked_tile)(activation, mask, sums, results, row_stride);
}

}  // namespace offload::kernels
#endif
