#include "core/kernels/random/random.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "core/kernels/support/partition.h"
#include "core/support/xoshiro.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/random/random.cpp"
#include <hwy/foreach_target.h>

#include "core/kernels/common/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace offload::kernels::HWY_NAMESPACE {
namespace {

using xoshiro::kStateBits;
using xoshiro::kStateWords;
using xoshiro::Polynomial;

// Finding a polynomial and applying it takes as long as this many steps.
constexpr std::size_t kStepsPerJump = 1 << 14;

// The compiler's own vectors, since they have the operators that xoshiro::step is written with.
template <class T, std::size_t kCount>
struct VectorOf {
  using Type [[gnu::vector_size(sizeof(T) * kCount)]] = T;
};

// `kWidth` neighbouring streams.
template <std::size_t kWidth>
class Streams {
 public:
  Streams(const std::uint64_t* states, std::size_t stride) {
    for (std::size_t i = 0; i < kStateWords; ++i) std::memcpy(&state_[i], states + i * stride, sizeof(Words));
  }

  void store(std::uint64_t* states, std::size_t stride) const {
    for (std::size_t i = 0; i < kStateWords; ++i) std::memcpy(states + i * stride, &state_[i], sizeof(Words));
  }

  void skip(std::size_t steps) {
    if (steps >= kStepsPerJump) return jump(Polynomial::skipping(steps));
    Words unused;
    for (std::size_t i = 0; i < steps; ++i) xoshiro::step(state_, unused);
  }

  template <Draw kDraw>
  void draw(std::size_t steps, std::uint64_t* output, std::size_t stride) const {
    xoshiro::State<Words> state = state_;  // The stores could alias a member.
    for (std::size_t i = 0; i < steps; ++i, output += stride) {
      Words words;
      xoshiro::step(state, words);
      if constexpr (kDraw == Draw::kFloat64) {
        store_uniform<double, std::uint64_t>(words, output);
      } else if constexpr (kDraw == Draw::kFloat32) {
        store_uniform<float, std::uint32_t>(words, output);
      } else {
        std::memcpy(output, &words, sizeof(words));
      }
    }
  }

 private:
  using Words = typename VectorOf<std::uint64_t, kWidth>::Type;

  template <class Float, class Piece>
  HWY_INLINE static void store_uniform(const Words& words, void* output) {
    constexpr int kDigits = std::numeric_limits<Float>::digits;
    constexpr Float kUnit = std::numeric_limits<Float>::epsilon() / 2;
    const hn::CappedTag<Piece, sizeof(Words) / sizeof(Piece)> pieces;
    const hn::RebindToSigned<decltype(pieces)> integers;
    const hn::RebindToFloat<decltype(pieces)> floats;
    std::array<Piece, sizeof(Words) / sizeof(Piece)> all;
    std::memcpy(all.data(), &words, sizeof(words));
    for (std::size_t i = 0; i < all.size(); i += hn::Lanes(pieces)) {
      const auto top = hn::BitCast(integers, hn::ShiftRight<8 * sizeof(Piece) - kDigits>(hn::LoadU(pieces, &all[i])));
      hn::StoreU(hn::Mul(hn::ConvertTo(floats, top), hn::Set(floats, kUnit)), floats, static_cast<Float*>(output) + i);
    }
  }

  void jump(const Polynomial& polynomial) {
    xoshiro::State<Words> sum{};
    Words unused;
    for (std::size_t k = 0; k < kStateBits; ++k) {
      const std::uint64_t mask = -std::uint64_t{polynomial.has(k)};
      for (std::size_t i = 0; i < kStateWords; ++i) sum[i] ^= state_[i] & mask;
      xoshiro::step(state_, unused);
    }
    state_ = sum;
  }

  xoshiro::State<Words> state_;
};

// Calls `use` with the streams of one item of the batch, a vector of them at a time, and the number of the first.
template <class Use>
HWY_INLINE void for_each_group(const Generators& generators, std::size_t item, const Use& use) {
  constexpr std::size_t kWidth = kLanes / 2;
  const std::size_t streams = generators.streams;
  const std::uint64_t* states = generators.states + item * kStateWords * streams;
  std::size_t first = 0;
  for (; first + kWidth <= streams; first += kWidth) use(Streams<kWidth>(states + first, streams), first);
  for (; first < streams; ++first) use(Streams<1>(states + first, streams), first);
}

}  // namespace

void draw_steps(const Generators& generators, std::size_t item, Range steps) {
  const std::size_t stride = generators.streams;
  auto* const output =
      static_cast<std::uint64_t*>(generators.output) + (item * generators.steps + steps.begin) * stride;
  for_each_group(generators, item, [&](auto streams, std::size_t first) HWY_ATTR {
    streams.skip(steps.begin);
    switch (generators.draw) {
      case Draw::kBits:
        return streams.template draw<Draw::kBits>(steps.size(), output + first, stride);
      case Draw::kFloat32:
        return streams.template draw<Draw::kFloat32>(steps.size(), output + first, stride);
      case Draw::kFloat64:
        return streams.template draw<Draw::kFloat64>(steps.size(), output + first, stride);
    }
  });
}

void skip_steps(const Generators& generators, std::size_t item) {
  auto* const output = static_cast<std::uint64_t*>(generators.output) + item * kStateWords * generators.streams;
  for_each_group(generators, item, [&](auto streams, std::size_t first) HWY_ATTR {
    streams.skip(generators.steps);
    streams.store(output + first, generators.streams);
  });
}

}  // namespace offload::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace offload::kernels {
namespace {

// A worker jumps to where its part of the streams starts, and fewer steps would not repay that.
constexpr std::size_t kMinStepsPerPart = 1 << 14;

}  // namespace

HWY_EXPORT(draw_steps);
HWY_EXPORT(skip_steps);

void draw_random(const Generators& generators, const Workers& workers) {
  const Workers some = workers.limited_to_stream(generators.batch * generators.steps * generators.streams);
  const std::size_t wanted = ceil_div(some.count(), std::max<std::size_t>(generators.batch, 1));
  const Partition parts({0, generators.steps}, std::clamp<std::size_t>(generators.steps / kMinStepsPerPart, 1, wanted));
  some.for_each(generators.batch * parts.parts(), [&](std::size_t task, std::size_t /*worker*/) {
    HWY_DYNAMIC_DISPATCH(draw_steps)(generators, task / parts.parts(), parts[task % parts.parts()]);
  });
}

void skip_random(const Generators& generators, const Workers& workers) {
  const Workers some = workers.limited_to_stream(generators.batch * generators.steps * generators.streams);
  some.for_each(generators.batch,
                [&](std::size_t item, std::size_t /*worker*/) { HWY_DYNAMIC_DISPATCH(skip_steps)(generators, item); });
}

}  // namespace offload::kernels
#endif
