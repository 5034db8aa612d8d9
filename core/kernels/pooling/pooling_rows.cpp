#include "core/kernels/pooling/pooling_rows.h"

#include <algorithm>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/pooling/pooling_rows.cpp"
#include <hwy/foreach_target.h>

#include "core/kernels/common/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace offload::kernels::HWY_NAMESPACE {
namespace {

constexpr hn::RebindToSigned<Floats> kIntegers;
constexpr hn::Rebind<std::uint8_t, Floats> kBytes;
using Integers = hn::Vec<decltype(kIntegers)>;

constexpr std::size_t kPlaces = kPoolSize * kPoolSize;

// Where the element at one place of a square is, given where the pooled element is.
HWY_INLINE std::size_t offset_of(std::size_t place, std::size_t pooled, std::size_t width) {
  const std::size_t first = pooled / kChannelBlock * kPoolSize * kChannelBlock + pooled % kChannelBlock;
  return first + (place / kPoolSize * width + place % kPoolSize) * kChannelBlock;
}

HWY_INLINE std::size_t pooled_floats(std::size_t width) { return width / kPoolSize * kChannelBlock; }

HWY_INLINE Integers name_of(std::size_t place) { return hn::Set(kIntegers, static_cast<std::int32_t>(place)); }

// Integers that are ordered as pooling orders the floats, with -0.0 below 0.0 and every NaN at the top.
HWY_INLINE Integers rank_of(Vector x) {
  const Integers largest = hn::Set(kIntegers, std::numeric_limits<std::int32_t>::max());
  const Integers bits = hn::BitCast(kIntegers, x);
  const Integers ordered = hn::Xor(bits, hn::And(hn::BroadcastSignBit(bits), largest));
  return hn::IfThenElse(hn::RebindMask(kIntegers, hn::IsNaN(x)), largest, ordered);
}

HWY_INLINE auto is_chosen(const std::uint8_t* choices, std::size_t place) {
  return hn::RebindMask(kFloats, hn::Eq(hn::PromoteTo(kIntegers, hn::LoadU(kBytes, choices)), name_of(place)));
}

}  // namespace

void choose_in_rows(const float* rows, std::size_t width, std::uint8_t* choices) {
  for (std::size_t i = 0; i < pooled_floats(width); i += kLanes) {
    Integers best = rank_of(load(rows + offset_of(0, i, width)));
    Integers choice = name_of(0);
    HWY_UNROLL(3)
    for (std::size_t place = 1; place < kPlaces; ++place) {
      const Integers rank = rank_of(load(rows + offset_of(place, i, width)));
      choice = hn::IfThenElse(hn::Gt(rank, best), name_of(place), choice);
      best = hn::Max(best, rank);
    }
    hn::StoreU(hn::DemoteTo(kBytes, choice), kBytes, choices + i);
  }
}

void gather_from_rows(const float* rows, std::size_t width, const std::uint8_t* choices, float* pooled) {
  for (std::size_t i = 0; i < pooled_floats(width); i += kLanes) {
    Vector chosen = load(rows + offset_of(0, i, width));
    HWY_UNROLL(3)
    for (std::size_t place = 1; place < kPlaces; ++place) {
      chosen = hn::IfThenElse(is_chosen(choices + i, place), load(rows + offset_of(place, i, width)), chosen);
    }
    store(chosen, pooled + i);
  }
}

void scatter_to_rows(const float* pooled, const std::uint8_t* choices, std::size_t width, float* rows) {
  for (std::size_t i = 0; i < pooled_floats(width); i += kLanes) {
    const Vector value = load(pooled + i);
    HWY_UNROLL(4)
    for (std::size_t place = 0; place < kPlaces; ++place) {
      store(hn::IfThenElseZero(is_chosen(choices + i, place), value), rows + offset_of(place, i, width));
    }
  }
  const std::size_t rest = width % kPoolSize * kChannelBlock;
  for (std::size_t y = 1; y <= kPoolSize; ++y) std::fill_n(rows + y * width * kChannelBlock - rest, rest, 0.0F);
}

}  // namespace offload::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace offload::kernels {

HWY_EXPORT(choose_in_rows);
HWY_EXPORT(gather_from_rows);
HWY_EXPORT(scatter_to_rows);

void choose_in_rows(const float* rows, std::size_t width, std::uint8_t* choices) {
  HWY_DYNAMIC_DISPATCH(choose_in_rows)(rows, width, choices);
}

void gather_from_rows(const float* rows, std::size_t width, const std::uint8_t* choices, float* pooled) {
  HWY_DYNAMIC_DISPATCH(gather_from_rows)(rows, width, choices, pooled);
}

void scatter_to_rows(const float* pooled, const std::uint8_t* choices, std::size_t width, float* rows) {
  HWY_DYNAMIC_DISPATCH(scatter_to_rows)(pooled, choices, width, rows);
}

}  // namespace offload::kernels
#endif
