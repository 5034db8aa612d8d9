// The kernels that take any window.
#include <algorithm>
#include <array>

#include "core/kernels/convolution/general_convolution.h"
#include "core/kernels/sliding/sliding.h"
#include "test/core/kernels/reference.h"
#include "test/core/kernels/support.h"

namespace offload::kernels {
namespace {

class WindowsTest : public EveryTarget {
 protected:
  struct Geometry {
    ImageShape input;
    ImageShape output;
    Window window;
  };

  Layout layout() { return random.coin() ? Layout::kPlanar : Layout::kBlocked; }
  Activation activation() {
    return static_cast<Activation>(random.between(0, static_cast<std::size_t>(kLastActivation)));
  }

  // The padding can be wider than the window, and the image's end can be left over.
  Geometry geometry(std::size_t inputs, std::size_t outputs, std::size_t max_windows) {
    const auto axis = [&] {
      return WindowAxis{random.between(1, 4), random.between(1, 3), random.between(1, 2), random.between(0, 3)};
    };
    const auto extent = [&](const WindowAxis& along, std::size_t windows) {
      const std::size_t padding = along.padding + random.between(0, 3);
      return std::max(along.span(windows) + random.between(0, along.stride - 1), padding + 1) - padding;
    };
    const Window window{axis(), axis()};
    const ImageShape output{layout(), random.between(1, 3), outputs, random.between(1, max_windows),
                            random.between(1, max_windows)};
    return {{layout(), output.batch, inputs, extent(window.y, output.height), extent(window.x, output.width)},
            output,
            window};
  }

  const float* keep(std::vector<float> values) { return arrays.emplace_back(std::move(values)).data(); }

  Image image(const ImageShape& shape) {
    const std::size_t count = shape.batch * shape.channels * shape.plane_size();
    return {shape, keep(reference::from_planar(shape, random.floats(count)))};
  }

  // Puts a special value somewhere in one of the arrays made so far.
  void spoil() {
    std::vector<float>& values = arrays[random.between(0, arrays.size() - 1)];
    values[random.between(0, values.size() - 1)] = std::array{kNaN, kInf, -kInf}[random.between(0, 2)];
  }

  GeneralConvolution convolution(const Geometry& g) {
    arrays.clear();
    const std::size_t depth = g.input.channels * g.window.taps();
    ImageShape addend = g.output;
    addend.layout = layout();
    return {.input = image(g.input),
            .output_shape = g.output,
            .window = g.window,
            .weights = keep(random.floats(g.output.channels * depth, 1 / std::sqrt(static_cast<float>(depth)))),
            .reverse = random.coin(),
            .bias = random.coin() ? keep(random.floats(g.output.channels)) : nullptr,
            .addend = random.coin() ? image(addend) : Image{},
            .activation = activation()};
  }

  Sliding sliding(std::size_t max_windows) {
    arrays.clear();
    const std::size_t channels = random.between(1, 36);
    const Geometry g = geometry(channels, channels, max_windows);
    return {.input = image(g.input), .output_shape = g.output, .window = g.window};
  }

  static std::vector<float> run(auto call, const auto& kernel) {
    std::vector<float> output(call.output_shape.size(), 12345.0F);
    call.output = output.data();
    kernel(call);
    return reference::to_planar(call.output_shape, output.data());
  }

  testing::AssertionResult matches_reference(const GeneralConvolution& call) {
    const Workers workers = pool.workers(random.between(1, 3));
    return all_close(run(call, [&](const auto& c) { convolve_generally(c, workers); }), reference::convolve(call));
  }

  std::vector<float> run(const Sliding& call) {
    return run(call, [&](const Sliding& c) { slide_window(c, pool.workers(2)); });
  }

  Random random;
  TestPool pool;
  std::vector<std::vector<float>> arrays;
};
OFFLOAD_TEST_EVERY_TARGET(WindowsTest);

TEST_P(WindowsTest, ConvolutionMatchesTheReference) {
  for (int i = 0; i < 120; ++i) {
    const auto call = convolution(geometry(random.between(1, i % 2 == 0 ? 10 : 40), random.between(1, 40), 7));
    if (i % 3 == 0) spoil();
    ASSERT_TRUE(matches_reference(call)) << i;
  }
}

TEST_P(WindowsTest, ConvolutionMatchesTheReferenceOnLayersOfRealisticSize) {
  const WindowAxis stem{7, 2, 1, 3};
  EXPECT_TRUE(matches_reference(
      convolution({{Layout::kPlanar, 1, 3, 80, 78}, {Layout::kBlocked, 1, 20, 40, 39}, {stem, stem}})));
  EXPECT_TRUE(matches_reference(convolution({{Layout::kBlocked, 2, 600, 7, 7}, {Layout::kPlanar, 2, 40, 7, 7}, {}})));
}

TEST_P(WindowsTest, ConvolutionMatchesTheReferenceOnBothSidesOfTheDeepestSingleSlice) {
  const auto pointwise = [&](std::size_t inputs) {
    return convolution({{Layout::kBlocked, 2, inputs, 5, 6}, {Layout::kBlocked, 2, 40, 5, 6}, {}});
  };
  std::size_t inputs = kChannelBlock;
  while (plan_general(pointwise(inputs + 1), 1).slice_channels > inputs) inputs += kChannelBlock;
  EXPECT_TRUE(matches_reference(pointwise(inputs)));
  EXPECT_TRUE(matches_reference(pointwise(inputs + 1)));
}

TEST_P(WindowsTest, EveryBatchSizeAndScheduleGivesTheSameBits) {
  for (int i = 0; i < 20; ++i) {
    const auto call = convolution(geometry(random.between(1, 50), random.between(1, 40), 14));
    const std::size_t slice = random.between(1, 3) * kChannelBlock;
    const auto by = [&](SharedOperand shared) {
      const ProductPlan plan{shared, random.between(1, 200), slice};
      return run(call, [&](const auto& c) { convolve_by_plan(c, plan, pool.workers(random.between(1, 4))); });
    };
    const std::vector<float> first = by(SharedOperand::kWeights);
    ASSERT_TRUE(all_close(by(SharedOperand::kInputs), first, 0.0F)) << i;
    ASSERT_TRUE(all_close(first, reference::convolve(call))) << i;
  }
}

TEST_P(WindowsTest, DepthwiseConvolutionMatchesTheReference) {
  for (int i = 0; i < 80; ++i) {
    Sliding call = sliding(i == 0 ? 90 : 16);
    call.weights = keep(random.floats(call.input.shape.channels * call.window.taps()));
    call.reverse = random.coin();
    call.bias = random.coin() ? keep(random.floats(call.input.shape.channels)) : nullptr;
    call.activation = activation();
    if (i % 3 == 0) spoil();
    ASSERT_TRUE(all_close(run(call), reference::slide_window(call))) << i;
  }
}

TEST_P(WindowsTest, PoolingMatchesTheReference) {
  for (int i = 0; i < 80; ++i) {
    Sliding call = sliding(i < 4 ? 90 : 16);
    call.reduction = random.coin() ? Reduction::kSum : Reduction::kMaximum;
    if (i % 3 == 0) spoil();
    ASSERT_TRUE(all_close(run(call), reference::slide_window(call))) << i;
  }
}

TEST_P(WindowsTest, PoolingKeepsTheSignOfZero) {
  const std::array values{-0.0F, -0.0F, 0.0F, -0.0F, -1.0F};
  const auto signs = [&](Reduction reduction) {
    const std::vector<float> pooled = run({.input = {{Layout::kPlanar, 1, 1, 1, 5}, values.data()},
                                           .output_shape = {Layout::kPlanar, 1, 1, 1, 5},
                                           .window = {{}, {2, 1, 1, 1}},
                                           .reduction = reduction});
    std::string text;
    for (const float value : pooled) text += std::signbit(value) ? '-' : '+';
    return text;
  };
  EXPECT_EQ(signs(Reduction::kMaximum), "--++-");
  EXPECT_EQ(signs(Reduction::kSum), "--++-");
}

}  // namespace
}  // namespace offload::kernels
