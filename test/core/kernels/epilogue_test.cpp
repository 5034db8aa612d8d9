#include "core/kernels/common/epilogue.h"

#include <array>
#include <limits>

#include "test/core/kernels/reference.h"
#include "test/core/kernels/support.h"

namespace offload::kernels {
namespace {

constexpr float kLowest = std::numeric_limits<float>::lowest();
constexpr std::array kSpecialValues{kNaN, -kNaN, -kInf, -2.0F, -0.0F, 0.0F, 3.0F, kInf};
constexpr std::array kActivations{Activation::kNone, Activation::kMaxWithZero, Activation::kZeroIfNegative,
                                  Activation::kKeepIfPositive};

bool identical(float a, float b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

class EpilogueTest : public EveryTarget {};
OFFLOAD_TEST_EVERY_TARGET(EpilogueTest);

TEST_P(EpilogueTest, ActivationsAreExactOnSpecialValues) {
  std::array<float, kChannelBlock> sums{};
  std::copy(kSpecialValues.begin(), kSpecialValues.end(), sums.begin());
  for (const Activation activation : kActivations) {
    std::array<float, kSpecialValues.size()> results{};
    finish_rows({nullptr, {0, results.size()}, activation}, sums.data(), results.data());
    for (std::size_t i = 0; i < results.size(); ++i) {
      EXPECT_PRED2(identical, results[i], reference::activate(activation, sums[i])) << sums[i];
    }
  }
}

TEST_P(EpilogueTest, PoolingIsExactOnEveryCombinationOfSpecialValues) {
  constexpr std::size_t kCount = kSpecialValues.size();
  constexpr std::array<std::size_t, 4> kWindow{0, kChannelBlock, Tile::kRowStride, Tile::kRowStride + kChannelBlock};
  for (const Activation activation : kActivations) {
    for (std::size_t combination = 0; combination < kCount * kCount * kCount * kCount; ++combination) {
      Tile sums{};
      float expected = -kInf;
      float floored = kLowest;
      std::size_t digits = combination;
      for (const std::size_t offset : kWindow) {
        sums.values[offset] = kSpecialValues[digits % kCount];
        const float pixel = reference::activate(activation, sums.values[offset]);
        expected = reference::maximum(expected, pixel);
        floored = reference::maximum(floored, std::isnan(pixel) ? kLowest : pixel);
        digits /= kCount;
      }
      Tile results{};
      finish_pooled_tile({nullptr, {0, 1}, activation}, sums, results.values.data(), Tile::kRowStride);
      ASSERT_PRED2(identical, results.values[0], expected) << combination;
      finish_pooled_tile({nullptr, {0, 1}, activation, true}, sums, results.values.data(), Tile::kRowStride);
      ASSERT_PRED2(identical, results.values[0], floored) << combination;
    }
  }
}

}  // namespace
}  // namespace offload::kernels
