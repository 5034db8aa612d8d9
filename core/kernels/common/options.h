// What the kernels of several families, and the passes that choose them, agree on. Shapes here are XLA's, with the last
// dimension fastest.
#pragma once

#include <cstddef>
#include <cstdint>

namespace offload::kernels {

// Channels per block of a blocked image. It is the same on every CPU, so that a compiled program's shapes are too.
inline constexpr std::size_t kChannelBlock = 16;

// An image is planar, [N, C, H, W], or blocked, [N, ceil(C / kChannelBlock), H, W, kChannelBlock]; its rank says which.
// What a blocked image holds beyond channel C is unspecified, and never influences a result.
enum class Layout : std::uint8_t { kPlanar, kBlocked };

// The usual spellings of a rectifier, which differ at NaN and at -0.0.
enum class Activation : std::uint8_t {
  kNone,
  kMaxWithZero,     // max(x, 0):      NaN stays, -0.0 becomes 0.0
  kZeroIfNegative,  // x < 0 ? 0 : x:  NaN stays, -0.0 stays
  kKeepIfPositive,  // x > 0 ? x : 0:  NaN becomes 0.0, -0.0 becomes 0.0
};
inline constexpr Activation kLastActivation = Activation::kKeepIfPositive;

// What to take from each whole kPoolSize square, with that stride.
enum class Pooling : std::uint8_t {
  kNone,
  kMaximum,         // NaN propagates
  kFlooredMaximum,  // NaN and -Inf count as the lowest finite number
};
inline constexpr Pooling kLastPooling = Pooling::kFlooredMaximum;
inline constexpr std::size_t kPoolSize = 2;

}  // namespace offload::kernels
