#include "core/kernels/dense/dense.h"

#include "test/core/kernels/reference.h"
#include "test/core/kernels/support.h"

namespace offload::kernels {
namespace {

class DenseTest : public EveryTarget {
 protected:
  // `tamper` may change the weights before they are used.
  testing::AssertionResult matches_reference(std::size_t batch, std::size_t inputs, std::size_t outputs,
                                             const std::function<void(std::vector<float>&)>& tamper = {}) {
    const auto input = random.floats(batch * inputs);
    const auto bias = random.floats(outputs);
    auto weights = random.floats(inputs * outputs, 1 / std::sqrt(static_cast<float>(inputs)));
    if (tamper) {
      tamper(weights);
    }
    std::vector<float> output(batch * outputs, kNaN);
    const auto activation = static_cast<Activation>(random.between(0, static_cast<std::size_t>(kLastActivation)));
    const Dense dense{batch,         inputs,         outputs,
                      input.data(),  weights.data(), random.coin() ? bias.data() : nullptr,
                      output.data(), activation,     random.coin()};
    apply_dense(dense, pool.workers(random.between(1, 4)));
    return all_close(output, reference::apply_dense(dense)) << " for " << batch << "x" << inputs << "x" << outputs;
  }

  Random random;
  TestPool pool;
};
OFFLOAD_TEST_EVERY_TARGET(DenseTest);

TEST_P(DenseTest, MatchesTheReferenceForEveryBatchUpToSeveralPasses) {
  for (std::size_t batch = 0; batch <= 50; ++batch) {
    ASSERT_TRUE(matches_reference(batch, random.between(1, 300), random.between(1, 70)));
  }
}

TEST_P(DenseTest, MatchesTheReferenceOverSeveralStrips) {
  EXPECT_TRUE(matches_reference(1, 131, 9001));
  EXPECT_TRUE(matches_reference(10, 67, 4096));
  EXPECT_TRUE(matches_reference(100, 70, 2100));
  EXPECT_TRUE(matches_reference(18, 64, kMaxCachedWeights / 64 + 1));
}

TEST_P(DenseTest, MatchesTheReferenceOnOneVector) {
  for (int i = 0; i < 40; ++i) ASSERT_TRUE(matches_reference(1, random.between(1, 90), random.between(1, 90)));
  for (int i = 0; i < 6; ++i) {
    ASSERT_TRUE(matches_reference(1, random.between(300, 700), random.between(300, 700)));
    ASSERT_TRUE(matches_reference(1, 9, 16384 + random.between(0, 1)));
  }
}

TEST_P(DenseTest, AcceptsNoOutputs) { EXPECT_TRUE(matches_reference(3, 5, 0)); }

TEST_P(DenseTest, NonFiniteWeightsReachOnlyTheirOwnOutputs) {
  for (int i = 0; i < 20; ++i) {
    ASSERT_TRUE(matches_reference(random.between(1, 40), 21, 37, [&](std::vector<float>& weights) {
      for (const float value : {kNaN, kInf, -kInf}) {
        weights[random.between(0, weights.size() - 1)] = value;
      }
    }));
  }
}

}  // namespace
}  // namespace offload::kernels
