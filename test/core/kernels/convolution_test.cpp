#include "core/kernels/conv3x3/convolution.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/kernels/conv3x3/winograd_convolution.h"
#include "test/core/kernels/reference.h"
#include "test/core/kernels/support.h"

namespace offload::kernels {
namespace {

struct Options {
  ImageShape input;
  std::size_t outputs = 0;
  Layout output_layout = Layout::kPlanar;
  std::array<std::size_t, 4> padding{1, 1, 1, 1};  // top, bottom, left, right
  bool reverse = false;
  bool bias = true;
  Activation activation = Activation::kNone;
  bool max_pool = false;
};

std::string describe(const Options& o) {
  return fmt::format(
      "{}x{}x{}x{} -> {}, layouts {} {}, padding {} {} {} {}, reverse {}, bias {}, activation {}, pool {}",
      o.input.batch, o.input.channels, o.input.height, o.input.width, o.outputs, fmt::underlying(o.input.layout),
      fmt::underlying(o.output_layout), o.padding[0], o.padding[1], o.padding[2], o.padding[3], o.reverse, o.bias,
      fmt::underlying(o.activation), o.max_pool);
}

Options random_options(Random& random, std::size_t inputs) {
  const auto layout = [&] { return random.coin() ? Layout::kPlanar : Layout::kBlocked; };
  const auto pad = [&] { return random.between(0, kMaxPadding); };
  const auto extent = [&](std::size_t padding) {
    return random.between(kFilterSize - std::min<size_t>(padding, 2), 15);
  };
  const std::array padding{pad(), pad(), pad(), pad()};
  return {.input = {layout(), random.between(1, 3), inputs, extent(padding[0] + padding[1]),
                    extent(padding[2] + padding[3])},
          .outputs = random.between(1, 50),
          .output_layout = layout(),
          .padding = padding,
          .reverse = random.coin(),
          .bias = random.coin(),
          .activation = static_cast<Activation>(random.between(0, static_cast<std::size_t>(kLastActivation))),
          .max_pool = random.coin()};
}

// A convolution with random operands, scaled so that the results are about as large as the inputs.
struct Problem {
  Problem(const Options& o, Random& random)
      : options(o),
        input(random.floats(o.input.size())),
        weights(
            random.floats(o.outputs * o.input.channels * 9, 1 / std::sqrt(3 * static_cast<float>(o.input.channels)))),
        bias(random.floats(o.outputs)) {
    if (o.input.layout == Layout::kBlocked) {
      poison_spare_channels();
    }
  }

  void poison_spare_channels() {
    const ImageShape& shape = options.input;
    for (std::size_t i = 0; i < input.size(); ++i) {
      const std::size_t block = i / (shape.plane_size() * kChannelBlock) % shape.blocks();
      if (block * kChannelBlock + i % kChannelBlock >= shape.channels) {
        input[i] = kNaN;
      }
    }
  }

  [[nodiscard]] Convolution convolution() const {
    const Options& o = options;
    const std::size_t pool = o.max_pool ? 2 : 1;
    return {.input_shape = o.input,
            .output_shape = {o.output_layout, o.input.batch, o.outputs,
                             (o.input.height + o.padding[0] + o.padding[1] - 2) / pool,
                             (o.input.width + o.padding[2] + o.padding[3] - 2) / pool},
            .input = input.data(),
            .weights = weights.data(),
            .bias = o.bias ? bias.data() : nullptr,
            .pad_top = o.padding[0],
            .pad_left = o.padding[2],
            .reverse = o.reverse,
            .activation = o.activation,
            .max_pool = o.max_pool};
  }

  // The planar result of `kernel`, which must not write outside the output.
  [[nodiscard]] std::vector<float> run(const std::function<void(const Convolution&)>& kernel) const {
    constexpr std::ptrdiff_t kMargin = 64;
    constexpr float kUnwritten = 12345.0F;
    Convolution conv = convolution();
    std::vector<float> memory(conv.output_shape.size() + 2 * kMargin, kUnwritten);
    conv.output = memory.data() + kMargin;
    kernel(conv);
    EXPECT_EQ(std::count(memory.begin(), memory.begin() + kMargin, kUnwritten), kMargin);
    EXPECT_EQ(std::count(memory.end() - kMargin, memory.end(), kUnwritten), kMargin);
    return reference::to_planar(conv.output_shape, conv.output);
  }

  [[nodiscard]] testing::AssertionResult matches_reference(const Workers& workers = {}, float scale = 1.0F) const {
    const auto actual = run([&](const Convolution& conv) { convolve(conv, workers); });
    return all_close(actual, reference::convolve(convolution()), 2e-5F * scale) << " for " << describe(options);
  }

  Options options;
  std::vector<float> input;
  std::vector<float> weights;
  std::vector<float> bias;
};

class ConvolutionTest : public EveryTarget {
 protected:
  Random random;
  TestPool pool;
};
OFFLOAD_TEST_EVERY_TARGET(ConvolutionTest);

TEST_P(ConvolutionTest, MatchesTheReferenceWithFewInputChannels) {
  for (int i = 0; i < 100; ++i) {
    ASSERT_TRUE(Problem(random_options(random, random.between(1, kMaxDirectChannels + 1)), random).matches_reference());
  }
}

TEST_P(ConvolutionTest, MatchesTheReferenceWithManyInputChannels) {
  for (int i = 0; i < 100; ++i) {
    const Problem problem(random_options(random, random.between(kMaxDirectChannels + 1, 50)), random);
    ASSERT_TRUE(problem.matches_reference(pool.workers(random.between(1, 4))));
  }
}

TEST_P(ConvolutionTest, MatchesTheReferenceOnLayersOfRealisticSize) {
  EXPECT_TRUE(
      Problem({{Layout::kPlanar, 2, 3, 61, 67}, 32, Layout::kBlocked}, random).matches_reference(pool.workers(3)));
  EXPECT_TRUE(
      Problem({{Layout::kBlocked, 1, 32, 45, 50}, 32, Layout::kBlocked}, random).matches_reference(pool.workers(3)));
  EXPECT_TRUE(
      Problem({{Layout::kBlocked, 1, 530, 7, 7}, 140, Layout::kPlanar}, random).matches_reference(pool.workers(3)));
}

TEST_P(ConvolutionTest, EveryPlanGivesTheSameBits) {
  for (int i = 0; i < 10; ++i) {
    Options options = random_options(random, random.between(17, 70));
    options.input.height += 8;
    options.input.width += 8;
    const Problem problem(options, random);
    const auto expected = problem.run([](const Convolution& conv) { convolve(conv, {}); });
    for (const SharedOperand shared : {SharedOperand::kWeights, SharedOperand::kInputs}) {
      const ProductPlan plan{shared, random.between(1, 40), random.between(1, 3) * kChannelBlock};
      const Workers workers = pool.workers(random.between(1, 6));
      const auto actual = problem.run([&](const Convolution& conv) { convolve_by_winograd(conv, plan, workers); });
      ASSERT_TRUE(all_close(actual, expected, 0.0F)) << describe(options);
    }
  }
}

TEST_P(ConvolutionTest, NonFiniteValuesLandWhereTheDefinitionPutsThem) {
  for (int i = 0; i < 120; ++i) {
    Problem problem(random_options(random, random.between(1, 24)), random);
    for (std::size_t count = random.between(1, 3); count > 0; --count) {
      auto& operand =
          *std::array{&problem.input, &problem.input, &problem.weights, &problem.bias}[random.between(0, 3)];
      operand[random.between(0, operand.size() - 1)] = std::array{kNaN, kInf, -kInf}[random.between(0, 2)];
    }
    ASSERT_TRUE(problem.matches_reference());
  }
}

TEST_P(ConvolutionTest, OverflowInsideTheTransformsDoesNotReachTheResult) {
  constexpr float kHuge = 3e38F;
  Problem problem({{Layout::kPlanar, 1, 8, 9, 9}, 8}, random);
  problem.input = random.floats(problem.input.size());
  for (float& value : problem.input) {
    value *= kHuge;
  }
  problem.weights = random.floats(problem.weights.size(), 0.01F);
  EXPECT_TRUE(problem.matches_reference({}, kHuge));
}

TEST_P(ConvolutionTest, AcceptsEmptyOutputs) {
  EXPECT_TRUE(Problem({{Layout::kPlanar, 0, 8, 5, 5}, 8}, random).matches_reference());
  EXPECT_TRUE(Problem({{Layout::kPlanar, 1, 8, 5, 5}, 0}, random).matches_reference());
  EXPECT_TRUE(
      Problem({.input = {Layout::kPlanar, 1, 8, 1, 5}, .outputs = 8, .max_pool = true}, random).matches_reference());
}

TEST_P(ConvolutionTest, ConcurrentCallsDoNotDisturbEachOther) {
  std::vector<std::jthread> callers;
  for (std::size_t inputs = 20; inputs < 24; ++inputs) {
    callers.emplace_back([this, problem = Problem({{Layout::kBlocked, 1, inputs, 20, 20}, 40}, random)] {
      for (int i = 0; i < 3; ++i) {
        EXPECT_TRUE(problem.matches_reference(pool.workers(2)));
      }
    });
  }
}

}  // namespace
}  // namespace offload::kernels
