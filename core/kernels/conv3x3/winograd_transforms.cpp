#include "core/kernels/conv3x3/winograd_transforms.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/conv3x3/winograd_transforms.cpp"
#include <hwy/foreach_target.h>

#include "core/kernels/common/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace offload::kernels::HWY_NAMESPACE {
namespace {

// Along each axis this is Toom-Cook multiplication at 0, a, -a, b, -b and infinity. Opposite points share their even
// and odd parts. The textbook's a = 1 and b = 2 would save little given fused multiply-add, and more than double the
// rounding error.
constexpr float kA = 0.625F;
constexpr float kB = 1.5F;
constexpr float kA2 = kA * kA;
constexpr float kB2 = kB * kB;

// The denominators of Lagrange's interpolation. Dividing by them is cheapest in the last transform, where they merge
// with factors that are needed anyway.
constexpr double kDenominator0 = double{kA2} * kB2;
constexpr double kDenominatorA = 2.0 * kA2 * (kA2 - kB2);
constexpr double kDenominatorB = 2.0 * kB2 * (kB2 - kA2);

using Points = Vectors<kPatchSize>;

// Row i holds the coefficients of the polynomial that vanishes at every finite point except point i.
HWY_INLINE Points transform_pixels(const Vectors<kPatchSize>& d) {
  const Vector even_a = scale_subtract(kB2, d[2], d[4]);
  const Vector odd_a = scale_subtract(kB2, d[1], d[3]);
  const Vector even_b = scale_subtract(kA2, d[2], d[4]);
  const Vector odd_b = scale_subtract(kA2, d[1], d[3]);
  return {scale_subtract(kA2, scale_subtract(kB2, d[0], d[2]), even_a),
          scale_add(kA, odd_a, even_a),
          scale_subtract(kA, odd_a, even_a),
          scale_add(kB, odd_b, even_b),
          scale_subtract(kB, odd_b, even_b),
          scale_subtract(kA2, odd_a, scale_subtract(kB2, d[3], d[5]))};
}

// Evaluates g[0] + g[1] x + g[2] x^2 at each point.
HWY_INLINE Points transform_taps(const Vectors<kFilterSize>& g) {
  const Vector even_a = scale_add(kA2, g[2], g[0]);
  const Vector even_b = scale_add(kB2, g[2], g[0]);
  return {g[0],
          scale_add(kA, g[1], even_a),
          scale_subtract(kA, g[1], even_a),
          scale_add(kB, g[1], even_b),
          scale_subtract(kB, g[1], even_b),
          g[2]};
}

// The same with a term g[3] x^3.
HWY_INLINE Points transform_taps(const Vectors<kTileSize>& g) {
  const Vector even_a = scale_add(kA2, g[2], g[0]);
  const Vector odd_a = scale_add(kA2, g[3], g[1]);
  const Vector even_b = scale_add(kB2, g[2], g[0]);
  const Vector odd_b = scale_add(kB2, g[3], g[1]);
  return {g[0],
          scale_add(kA, odd_a, even_a),
          scale_subtract(kA, odd_a, even_a),
          scale_add(kB, odd_b, even_b),
          scale_subtract(kB, odd_b, even_b),
          g[3]};
}

// Result i sums each point's product, times the point to the power i, over the point's denominator. Infinity counts
// only for the last result.
template <std::size_t kResults>
HWY_INLINE Vectors<kResults> transform_points(const Points& m) {
  const Vector even_a = hn::Mul(splat(static_cast<float>(1 / kDenominatorA)), hn::Add(m[1], m[2]));
  const Vector odd_a = hn::Mul(splat(static_cast<float>(kA / kDenominatorA)), hn::Sub(m[1], m[2]));
  const Vector even_b = hn::Mul(splat(static_cast<float>(1 / kDenominatorB)), hn::Add(m[3], m[4]));
  const Vector odd_b = hn::Mul(splat(static_cast<float>(kB / kDenominatorB)), hn::Sub(m[3], m[4]));
  const Vector first = scale_add(static_cast<float>(1 / kDenominator0), m[0], hn::Add(even_a, even_b));
  if constexpr (kResults == kFilterSize) {
    return {first, hn::Add(odd_a, odd_b), scale_add(kA2, even_a, scale_add(kB2, even_b, m[5]))};
  } else {
    return {first, hn::Add(odd_a, odd_b), scale_add(kA2, even_a, hn::Mul(splat(kB2), even_b)),
            scale_add(kA2, odd_a, scale_add(kB2, odd_b, m[5]))};
  }
}

template <std::size_t kRows, std::size_t kColumns>
using Matrix = std::array<Vectors<kColumns>, kRows>;

template <std::size_t kRows, std::size_t kColumns>
HWY_INLINE Vectors<kRows> column_of(const Matrix<kRows, kColumns>& matrix, std::size_t column) {
  Vectors<kRows> values;
  HWY_UNROLL(6)
  for (std::size_t row = 0; row < kRows; ++row) {
    values[row] = matrix[row][column];
  }
  return values;
}

template <std::size_t kCount>
HWY_INLINE Vector sum_of_squares(const Vectors<kCount>& values) {
  Vector sum = hn::Mul(values[0], values[0]);
  HWY_UNROLL(6)
  for (std::size_t i = 1; i < kCount; ++i) sum = hn::MulAdd(values[i], values[i], sum);
  return sum;
}

// Adds up magnitudes, each times the largest factor that transform_points<kFilterSize> gives its point.
HWY_INLINE Vector weigh_points(const Points& magnitudes) {
  const Vector ends = hn::Add(magnitudes[0], magnitudes[5]);
  return scale_add(static_cast<float>(-1 / kDenominatorA), hn::Add(magnitudes[1], magnitudes[2]),
                   scale_add(static_cast<float>(kB2 / kDenominatorB), hn::Add(magnitudes[3], magnitudes[4]), ends));
}

// Transforms one vector of channels, and returns the sum of their squares.
HWY_INLINE Vector transform_channels(const float* pixels, std::size_t row_stride, float* points,
                                     std::size_t point_stride) {
  Vector energy = hn::Zero(kFloats);
  Matrix<kPatchSize, kPatchSize> half;
  HWY_UNROLL(6)
  for (std::size_t y = 0; y < kPatchSize; ++y) {
    const auto row = load_strided<kPatchSize>(pixels + y * row_stride, kChannelBlock);
    energy = hn::Add(energy, sum_of_squares(row));
    half[y] = transform_pixels(row);
  }
  HWY_UNROLL(6)
  for (std::size_t x = 0; x < kPatchSize; ++x) {
    store_strided(transform_pixels(column_of(half, x)), points + x * kPatchSize * point_stride, point_stride);
  }
  return energy;
}

}  // namespace

void transform_patch(const SquareView& patch, float* points, std::size_t point_stride) {
  for (std::size_t c = 0; c < kChannelBlock; c += kLanes) {
    transform_channels(patch.values + c, patch.row_stride, points + c, point_stride);
  }
}

float transform_and_measure_patch(const SquareView& patch, std::size_t channels, float* points,
                                  std::size_t point_stride) {
  Vector total = hn::Zero(kFloats);
  for (std::size_t c = 0; c < channels; c += kLanes) {
    const Vector energy = transform_channels(patch.values + c, patch.row_stride, points + c, point_stride);
    total = hn::Add(total, hn::IfThenElseZero(hn::FirstN(kFloats, channels - c), energy));
  }
  return hn::ReduceSum(kFloats, total) / static_cast<float>(kPoints * channels);
}

void transform_filters(const FilterBlock& filters, float* points, std::size_t point_stride, std::size_t input_stride,
                       float* energies) {
  std::fill_n(energies, kChannelBlock, 0.0F);
  for (std::size_t input = 0; input < filters.inputs; ++input, points += input_stride) {
    for (std::size_t c = 0; c < kChannelBlock; c += kLanes) {
      Vector energy = load(energies + c);
      Matrix<kFilterSize, kPatchSize> half;
      HWY_UNROLL(3)
      for (std::size_t y = 0; y < kFilterSize; ++y) {
        const auto tap = [&](std::size_t x) { return filters.tap(input, y * kFilterSize + x) + c; };
        const Vectors<kFilterSize> row{load(tap(0)), load(tap(1)), load(tap(2))};
        energy = hn::Add(energy, sum_of_squares(row));
        half[y] = transform_taps(row);
      }
      store(energy, energies + c);
      HWY_UNROLL(6)
      for (std::size_t x = 0; x < kPatchSize; ++x) {
        store_strided(transform_taps(column_of(half, x)), points + x * kPatchSize * point_stride + c, point_stride);
      }
    }
  }
}

void transform_products(const float* points, std::size_t point_stride, Tile& sums) {
  for (std::size_t c = 0; c < kChannelBlock; c += kLanes) {
    Matrix<kPatchSize, kTileSize> half;
    HWY_UNROLL(6)
    for (std::size_t x = 0; x < kPatchSize; ++x) {
      const float* column = points + x * kPatchSize * point_stride + c;
      half[x] = transform_points<kTileSize>(load_strided<kPatchSize>(column, point_stride));
    }
    HWY_UNROLL(4)
    for (std::size_t y = 0; y < kTileSize; ++y) {
      const Vectors<kTileSize> row = transform_points<kTileSize>(column_of(half, y));
      store_strided(row, &sums.values[y * Tile::kRowStride + c], kChannelBlock);
    }
  }
}

void transform_cotangent(const SquareView& tile, float* points, std::size_t point_stride) {
  for (std::size_t c = 0; c < kChannelBlock; c += kLanes) {
    Matrix<kTileSize, kPatchSize> half;
    HWY_UNROLL(4)
    for (std::size_t y = 0; y < kTileSize; ++y) {
      half[y] = transform_taps(load_strided<kTileSize>(tile.values + y * tile.row_stride + c, kChannelBlock));
    }
    HWY_UNROLL(6)
    for (std::size_t x = 0; x < kPatchSize; ++x) {
      store_strided(transform_taps(column_of(half, x)), points + x * kPatchSize * point_stride + c, point_stride);
    }
  }
}

void transform_filter_products(const float* points, std::size_t point_stride, std::size_t input_stride,
                               FilterBlock& sums, FilterScales& scales) {
  for (std::size_t input = 0; input < sums.inputs; ++input, points += input_stride) {
    for (std::size_t c = 0; c < kChannelBlock; c += kLanes) {
      Matrix<kPatchSize, kFilterSize> half;
      Points magnitudes;
      HWY_UNROLL(6)
      for (std::size_t x = 0; x < kPatchSize; ++x) {
        Points column = load_strided<kPatchSize>(points + x * kPatchSize * point_stride + c, point_stride);
        half[x] = transform_points<kFilterSize>(column);
        HWY_UNROLL(6)
        for (Vector& point : column) point = hn::Abs(point);
        magnitudes[x] = weigh_points(column);
      }
      store(weigh_points(magnitudes), &scales[input][c]);
      HWY_UNROLL(3)
      for (std::size_t y = 0; y < kFilterSize; ++y) {
        const Vectors<kFilterSize> row = transform_points<kFilterSize>(column_of(half, y));
        HWY_UNROLL(3)
        for (std::size_t x = 0; x < kFilterSize; ++x) store(row[x], sums.tap(input, y * kFilterSize + x) + c);
      }
    }
  }
}

}  // namespace offload::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace offload::kernels {

HWY_EXPORT(transform_patch);
HWY_EXPORT(transform_and_measure_patch);
HWY_EXPORT(transform_filters);
HWY_EXPORT(transform_products);
HWY_EXPORT(transform_cotangent);
HWY_EXPORT(transform_filter_products);

void transform_patch(const SquareView& patch, float* points, std::size_t point_stride) {
  HWY_DYNAMIC_DISPATCH(transform_patch)(patch, points, point_stride);
}

float transform_and_measure_patch(const SquareView& patch, std::size_t channels, float* points,
                                  std::size_t point_stride) {
  return HWY_DYNAMIC_DISPATCH(transform_and_measure_patch)(patch, channels, points, point_stride);
}

void transform_filters(const FilterBlock& filters, float* points, std::size_t point_stride, std::size_t input_stride,
                       float* energies) {
  HWY_DYNAMIC_DISPATCH(transform_filters)(filters, points, point_stride, input_stride, energies);
}

void transform_products(const float* points, std::size_t point_stride, Tile& sums) {
  HWY_DYNAMIC_DISPATCH(transform_products)(points, point_stride, sums);
}

void transform_cotangent(const SquareView& tile, float* points, std::size_t point_stride) {
  HWY_DYNAMIC_DISPATCH(transform_cotangent)(tile, points, point_stride);
}

void transform_filter_products(const float* points, std::size_t point_stride, std::size_t input_stride,
                               FilterBlock& sums, FilterScales& scales) {
  HWY_DYNAMIC_DISPATCH(transform_filter_products)(points, point_stride, input_stride, sums, scales);
}

}  // namespace offload::kernels
#endif
