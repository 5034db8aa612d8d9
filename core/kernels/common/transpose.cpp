#include "core/kernels/common/transpose.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/common/transpose.cpp"
#include <hwy/foreach_target.h>

#include "core/kernels/common/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace offload::kernels::HWY_NAMESPACE {
namespace {

// Shuffles are cheapest within 128 bits. So the unit of work is a quad, four floats, and the loads and stores do the
// part of the transposition that crosses quads.
constexpr std::size_t kQuad = 4;

template <class Tag>
HWY_INLINE hn::Vec<Tag> load_quads(Tag tag, const float* from, std::size_t stride) {
  constexpr std::size_t kQuads = hn::MaxLanes(Tag()) / kQuad;
  if constexpr (kQuads == 1) {
    return hn::LoadU(tag, from);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_quads(half, from + kQuads / 2 * stride, stride), load_quads(half, from, stride));
  }
}

template <class Tag>
HWY_INLINE void store_quads(Tag tag, hn::Vec<Tag> value, float* to, std::size_t stride) {
  constexpr std::size_t kQuads = hn::MaxLanes(Tag()) / kQuad;
  if constexpr (kQuads == 1) {
    hn::StoreU(value, tag, to);
  } else {
    const hn::Half<Tag> half;
    store_quads(half, hn::LowerHalf(half, value), to, stride);
    store_quads(half, hn::UpperHalf(half, value), to + kQuads / 2 * stride, stride);
  }
}

HWY_INLINE Vectors<kQuad> perfect_shuffle(const Vectors<kQuad>& v) {
  return {hn::InterleaveLower(kFloats, v[0], v[2]), hn::InterleaveUpper(kFloats, v[0], v[2]),
          hn::InterleaveLower(kFloats, v[1], v[3]), hn::InterleaveUpper(kFloats, v[1], v[3])};
}

// Transposes each of the 4x4 matrices that lie side by side in four vectors.
HWY_INLINE Vectors<kQuad> transpose_quads(const Vectors<kQuad>& v) { return perfect_shuffle(perfect_shuffle(v)); }

// The channels that whole vectors cover; the rest move one float at a time.
std::size_t vector_channels(const PlaneSlice& slice) {
  return slice.length < kQuad ? 0 : slice.channels - slice.channels % kLanes;
}

}  // namespace

void interleave_channels(const PlaneSlice& slice, const float* planar, float* blocked, std::size_t pitch) {
  const auto [channels, stride, length] = slice;
  const std::size_t vectorised = vector_channels(slice);
  for (std::size_t c = 0; c < vectorised; c += kLanes) {
    for (std::size_t next = 0; next < length; next += kQuad) {
      const std::size_t i = std::min(next, length - kQuad);  // The last quad may overlap the one before.
      Vectors<kQuad> rows;
      HWY_UNROLL(4)
      for (std::size_t r = 0; r < kQuad; ++r) {
        rows[r] = load_quads(kFloats, planar + (c + r) * stride + i, kQuad * stride);
      }
      store_strided(transpose_quads(rows), blocked + i * pitch + c, pitch);
    }
  }
  for (std::size_t c = vectorised; c < kChannelBlock; c += kLanes) {
    for (std::size_t i = 0; i < length; ++i) {
      store(hn::Zero(kFloats), blocked + i * pitch + c);
    }
  }
  for (std::size_t c = vectorised; c < channels; ++c) {
    for (std::size_t i = 0; i < length; ++i) {
      blocked[i * pitch + c] = planar[c * stride + i];
    }
  }
}

void deinterleave_channels(const PlaneSlice& slice, const float* blocked, float* planar, std::size_t pitch) {
  const auto [channels, stride, length] = slice;
  const std::size_t vectorised = vector_channels(slice);
  for (std::size_t c = 0; c < vectorised; c += kLanes) {
    for (std::size_t next = 0; next < length; next += kQuad) {
      const std::size_t i = std::min(next, length - kQuad);
      const auto rows = transpose_quads(load_strided<kQuad>(blocked + i * pitch + c, pitch));
      HWY_UNROLL(4)
      for (std::size_t r = 0; r < kQuad; ++r) {
        store_quads(kFloats, rows[r], planar + (c + r) * stride + i, kQuad * stride);
      }
    }
  }
  for (std::size_t c = vectorised; c < channels; ++c) {
    for (std::size_t i = 0; i < length; ++i) {
      planar[c * stride + i] = blocked[i * pitch + c];
    }
  }
}

}  // namespace offload::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace offload::kernels {

HWY_EXPORT(interleave_channels);
HWY_EXPORT(deinterleave_channels);

void interleave_channels(const PlaneSlice& slice, const float* planar, float* blocked, std::size_t pitch) {
  HWY_DYNAMIC_DISPATCH(interleave_channels)(slice, planar, blocked, pitch);
}

void deinterleave_channels(const PlaneSlice& slice, const float* blocked, float* planar, std::size_t pitch) {
  HWY_DYNAMIC_DISPATCH(deinterleave_channels)(slice, blocked, planar, pitch);
}

}  // namespace offload::kernels
#endif
