// What the kernels' tests share.
#pragma once

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <mutex>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "core/kernels/support/workers.h"

namespace offload::kernels {

inline constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();
inline constexpr float kInf = std::numeric_limits<float>::infinity();

// Runs each test once for every instruction set that was compiled and that this CPU has.
class EveryTarget : public testing::TestWithParam<std::int64_t> {
 protected:
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

#define OFFLOAD_TEST_EVERY_TARGET(suite)                                                          \
  INSTANTIATE_TEST_SUITE_P(Target, suite, testing::ValuesIn(hwy::SupportedAndGeneratedTargets()), \
                           [](const auto& target) { return std::string(hwy::TargetName(target.param)); })

class Random {
 public:
  std::size_t between(std::size_t low, std::size_t high) {
    return std::uniform_int_distribution<std::size_t>(low, high)(engine_);
  }

  bool coin() { return between(0, 1) == 1; }

  // Uniform in [-scale, scale).
  std::vector<float> floats(std::size_t count, float scale = 1.0F) {
    std::uniform_real_distribution<float> distribution(-scale, scale);
    std::vector<float> values(count);
    for (float& value : values) {
      value = distribution(engine_);
    }
    return values;
  }

 private:
  std::mt19937 engine_{2718};
};

// A pool that starts a thread for each job, and joins them when it is destroyed.
class TestPool {
 public:
  Workers workers(std::size_t count) {
    return {count, [this](std::function<void()> job) {
              const std::scoped_lock lock(mutex_);
              threads_.emplace_back(std::move(job));
            }};
  }

 private:
  std::mutex mutex_;
  std::vector<std::jthread> threads_;
};

// Finite values may differ by the tolerance; NaN and each infinity must be in the same places.
inline testing::AssertionResult all_close(const std::vector<float>& actual, const std::vector<float>& expected,
                                          float tolerance = 2e-5F) {
  if (actual.size() != expected.size()) {
    return testing::AssertionFailure() << actual.size() << " values instead of " << expected.size();
  }
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const bool both_nan = std::isnan(actual[i]) && std::isnan(expected[i]);
    if (!(both_nan || actual[i] == expected[i] || std::abs(actual[i] - expected[i]) <= tolerance)) {
      return testing::AssertionFailure() << "value " << i << " is " << actual[i] << " instead of " << expected[i];
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace offload::kernels
