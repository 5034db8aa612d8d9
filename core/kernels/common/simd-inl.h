// The vector type that all kernels share. Highway includes this once for each target, hence the unusual guard.
#if defined(OFFLOAD_KERNELS_SIMD_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef OFFLOAD_KERNELS_SIMD_INL_H_
#undef OFFLOAD_KERNELS_SIMD_INL_H_
#else
#define OFFLOAD_KERNELS_SIMD_INL_H_
#endif

#include <hwy/highway.h>

#include <array>
#include <cstddef>
#include <utility>

#include "core/kernels/common/options.h"

HWY_BEFORE_NAMESPACE();
namespace offload::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, kChannelBlock>;
using Vector = hn::Vec<Floats>;

inline constexpr Floats kFloats;
inline constexpr std::size_t kLanes = hn::MaxLanes(kFloats);
inline constexpr std::size_t kVectorsPerBlock = kChannelBlock / kLanes;

static_assert(!HWY_HAVE_SCALABLE && kLanes >= 4, "the kernels need vectors of a fixed size, and of 128 bits or more");

// Values that are meant to stay in registers. They do if every loop that indexes them is fully unrolled.
template <std::size_t kCount>
using Vectors = std::array<Vector, kCount>;

HWY_INLINE Vector load(const float* from) { return hn::LoadU(kFloats, from); }
HWY_INLINE void store(Vector value, float* to) { hn::StoreU(value, kFloats, to); }
HWY_INLINE Vector splat(float value) { return hn::Set(kFloats, value); }

// The first `count` lanes, of at most kLanes. A mask is slow, so it is used only if need be.
HWY_INLINE Vector load_some(const float* from, std::size_t count) {
  return count == kLanes ? load(from) : hn::LoadN(kFloats, from, count);
}
HWY_INLINE void store_some(Vector value, float* to, std::size_t count) {
  count == kLanes ? store(value, to) : hn::StoreN(value, kFloats, to, count);
}

// a * x + y
HWY_INLINE Vector scale_add(float a, Vector x, Vector y) { return hn::MulAdd(splat(a), x, y); }

// y - a * x
HWY_INLINE Vector scale_subtract(float a, Vector x, Vector y) { return hn::NegMulAdd(splat(a), x, y); }

template <std::size_t kCount>
HWY_INLINE Vectors<kCount> load_strided(const float* from, std::size_t stride) {
  Vectors<kCount> values;
  HWY_UNROLL(16)
  for (std::size_t i = 0; i < kCount; ++i) {
    values[i] = load(from + i * stride);
  }
  return values;
}

template <std::size_t kCount>
HWY_INLINE void store_strided(const Vectors<kCount>& values, float* to, std::size_t stride) {
  HWY_UNROLL(16)
  for (std::size_t i = 0; i < kCount; ++i) {
    store(values[i], to + i * stride);
  }
}

}  // namespace offload::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
