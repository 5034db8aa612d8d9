#include "core/kernels/sliding/sliding_rows.h"

#include <algorithm>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/sliding/sliding_rows.cpp"
#include <hwy/foreach_target.h>

#include "core/kernels/common/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace offload::kernels::HWY_NAMESPACE {
namespace {

// Enough independent chains to hide the latency of one step.
constexpr std::size_t kWindowsAtOnce = 7;

// Folds `step(result, pixel, tap's offset)` over each of kCount windows from `first` on, in memory order.
template <std::size_t kCount, class Step>
HWY_INLINE void fold_windows(const WindowRow& row, std::size_t first, float start, const Step& step, float* results) {
  const WindowAxis along_y = row.window.y;
  const WindowAxis along_x = row.window.x;
  const std::size_t pitch = along_x.stride * kChannelBlock;
  for (std::size_t c = 0; c < kChannelBlock; c += kLanes) {
    Vectors<kCount> folded;
    HWY_UNROLL(8)
    for (Vector& value : folded) value = splat(start);
    for (std::size_t y = 0, tap = c; y < along_y.size; ++y) {
      const float* pixels = row.pixels + y * along_y.dilation * row.row_stride + first * pitch + c;
      for (std::size_t x = 0; x < along_x.size; ++x, tap += kChannelBlock) {
        HWY_UNROLL(8)
        for (std::size_t i = 0; i < kCount; ++i) {
          folded[i] = step(folded[i], load(pixels + x * along_x.dilation * kChannelBlock + i * pitch), tap);
        }
      }
    }
    store_strided(folded, results + first * kChannelBlock + c, kChannelBlock);
  }
}

template <class Step>
HWY_INLINE void fold_row(const WindowRow& row, float start, const Step& step, float* results) {
  if (row.windows < kWindowsAtOnce) {
    for (std::size_t i = 0; i < row.windows; ++i) fold_windows<1>(row, i, start, step, results);
    return;
  }
  for (std::size_t next = 0; next < row.windows; next += kWindowsAtOnce) {
    // The last ones may overlap those before.
    fold_windows<kWindowsAtOnce>(row, std::min(next, row.windows - kWindowsAtOnce), start, step, results);
  }
}

// IEEE 754's `maximum`. Its sign bit is set only if both operands' are, which settles a tie between zeros.
HWY_INLINE Vector maximum(Vector a, Vector b) {
  const Vector ordered = hn::CopySign(hn::Max(a, b), hn::And(a, b));
  return hn::IfThenElse(hn::IsEitherNaN(a, b), splat(std::numeric_limits<float>::quiet_NaN()), ordered);
}

}  // namespace

void convolve_row(const WindowRow& row, const float* filters, float* results) {
  const auto step = [&](Vector sum, Vector pixel, std::size_t tap)
                        HWY_ATTR { return hn::MulAdd(pixel, load(filters + tap), sum); };
  fold_row(row, 0.0F, step, results);
}

void reduce_row(const WindowRow& row, Reduction reduction, float* results) {
  const auto add = [](Vector sum, Vector pixel, std::size_t /*tap*/) HWY_ATTR { return hn::Add(sum, pixel); };
  const auto keep = [](Vector best, Vector pixel, std::size_t /*tap*/) HWY_ATTR { return maximum(best, pixel); };
  switch (reduction) {
    case Reduction::kSum:
      return fold_row(row, identity_of(reduction), add, results);
    case Reduction::kMaximum:
      return fold_row(row, identity_of(reduction), keep, results);
  }
}

}  // namespace offload::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace offload::kernels {

HWY_EXPORT(convolve_row);
HWY_EXPORT(reduce_row);

void convolve_row(const WindowRow& row, const float* filters, float* results) {
  HWY_DYNAMIC_DISPATCH(convolve_row)(row, filters, results);
}

void reduce_row(const WindowRow& row, Reduction reduction, float* results) {
  HWY_DYNAMIC_DISPATCH(reduce_row)(row, reduction, results);
}

}  // namespace offload::kernels
#endif
