// What the compiler and the kernels agree on: the custom calls' names, attributes and layouts.
// Shapes here are XLA's, with the last dimension fastest. Arrays are Float32 unless stated, and attributes i64.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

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

// How a window's elements become one. The padding is the identity.
enum class Reduction : std::uint8_t {
  kSum,
  kMaximum,  // NaN propagates, and -0.0 is below 0.0
};
inline constexpr Reduction kLastReduction = Reduction::kMaximum;

// (image, weights [Cout, Cin, 3, 3], optional bias [Cout]) -> image: pool(activation(convolution + bias)).
inline constexpr std::string_view kConvolutionTarget = "offload_conv3x3";
inline constexpr std::size_t kFilterSize = 3;
inline constexpr std::size_t kMaxPadding = 2;
inline constexpr std::size_t kPoolSize = 2;

// (cotangent, weights, optional gate) -> image: a convolution's gradient with respect to its input. The padding and the
// reversal are that convolution's. The gate is an image of the result's size, and the result is zero wherever the
// activation would put a zero in place of the gate's element.
inline constexpr std::string_view kInputGradientTarget = "offload_conv3x3_input";

// (image, cotangent) -> [Cout, Cin, 3, 3]: its gradient with respect to the weights.
inline constexpr std::string_view kFilterGradientTarget = "offload_conv3x3_filter";

// (blocked image) -> [C]: the sum of each channel, which is the gradient with respect to a bias.
inline constexpr std::string_view kChannelSumsTarget = "offload_channel_sums";

// (image) -> choices: where each whole kPoolSize square has its first maximum, counted in memory order. NaN is above
// everything and -0.0 is below 0.0. The choices are i8, in the shape of the pooled image when that is blocked.
inline constexpr std::string_view kPoolChooseTarget = "offload_pool_choose";

// (image, choices) -> pooled image: the chosen element of each square.
inline constexpr std::string_view kPoolGatherTarget = "offload_pool_gather";

// (pooled image, choices) -> image: each element at the chosen place of its square, and zeros elsewhere.
inline constexpr std::string_view kPoolScatterTarget = "offload_pool_scatter";

// These three take any window whose sizes, strides, dilations and paddings are at most kMaxWindow.
inline constexpr std::size_t kMaxWindow = 64;

// (image, weights [Cout, Cin, H, W], optional bias [Cout], and then an optional addend) -> image:
// activation(convolution + bias + addend). The addend is an image of the result's size.
inline constexpr std::string_view kGeneralConvolutionTarget = "offload_conv";

// (image, weights [C, 1, H, W], optional bias [C]) -> image: activation(convolution of each channel + bias).
inline constexpr std::string_view kDepthwiseTarget = "offload_depthwise_conv";

// (image) -> image: a Reduction of each window.
inline constexpr std::string_view kPoolTarget = "offload_pool";

// (inputs [N, K], weights [K, M], optional bias [M]) -> [N, M]: activation(product + bias).
inline constexpr std::string_view kDenseTarget = "offload_dense";

// For up to so many vectors, the dense kernel streams its weights. For more, it pays only if they stay in a cache.
inline constexpr std::size_t kMaxStreamedVectors = 12;
inline constexpr std::size_t kMaxCachedWeights = std::size_t{1} << 18;

// (states i64 [N, 4, S]) -> [N, steps, S] words, of any type: what N * S xoshiro256++ generators give, as a Draw.
inline constexpr std::string_view kRandomDrawTarget = "offload_random_draw";

// (states i64 [N, 4, S]) -> states: those generators after some steps.
inline constexpr std::string_view kRandomSkipTarget = "offload_random_skip";

// What a generator's 64-bit word becomes. A float is in [0, 1), from the high bits of as many as it takes the place of.
enum class Draw : std::uint8_t { kBits, kFloat32, kFloat64 };

namespace attribute {

// Convolutions, input gradient and dense: an Activation.
inline constexpr std::string_view kActivation = "activation";

// Windows: the padding on each side, which for 3x3 is at most kMaxPadding. "Top" and "left" are the low ends.
inline constexpr std::string_view kPadTop = "pad_top";
inline constexpr std::string_view kPadBottom = "pad_bottom";
inline constexpr std::string_view kPadLeft = "pad_left";
inline constexpr std::string_view kPadRight = "pad_right";

// Windows of any size.
inline constexpr std::string_view kStrideY = "stride_y";
inline constexpr std::string_view kStrideX = "stride_x";
inline constexpr std::string_view kDilationY = "dilation_y";
inline constexpr std::string_view kDilationX = "dilation_x";

// Pooling by such a window: its size, and a Reduction.
inline constexpr std::string_view kSizeY = "size_y";
inline constexpr std::string_view kSizeX = "size_x";
inline constexpr std::string_view kReduction = "reduction";

// Convolutions and their gradients: 1 reverses the filters along H and W, 0 correlates.
inline constexpr std::string_view kReverse = "reverse";

// Convolution: a Pooling.
inline constexpr std::string_view kMaxPool = "max_pool";

// Both gradients: 1 makes an image whose cotangent is all zero contribute zeros, even where the other operand has an
// Inf or a NaN. That is how differentiation keeps a branch that was not taken out of a gradient.
inline constexpr std::string_view kSkipUnused = "skip_unused";

// Dense: 1 takes weights of [M, K].
inline constexpr std::string_view kTransposed = "transposed";

// Pooling: C, which the shape of a blocked image does not tell.
inline constexpr std::string_view kChannels = "channels";

// Generators: how many steps each takes.
inline constexpr std::string_view kSteps = "steps";

}  // namespace attribute

// Keeps its operands for the host to print; see records.h.
inline constexpr std::string_view kRecordTarget = "offload_record";

}  // namespace offload::kernels
