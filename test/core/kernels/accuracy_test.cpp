// Each sum of a 3x3 convolution and of its gradients is accurate relative to its own terms, whatever lies beside them.
#include <algorithm>
#include <cmath>

#include "core/kernels/conv3x3/few_bits.h"
#include "test/core/kernels/reference.h"
#include "test/core/kernels/support.h"

namespace offload::kernels {
namespace {

using Floats = std::vector<float>;

constexpr float kTolerance = 3e-4F;

Floats magnitudes(Floats values) {
  for (float& value : values) value = std::abs(value);
  return values;
}

// A sum without terms must be zero.
testing::AssertionResult is_accurate(const Floats& actual, const Floats& expected, const Floats& terms,
                                     float tolerance) {
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (std::abs(actual[i] - expected[i]) <= tolerance * terms[i]) continue;
    return testing::AssertionFailure() << "sum " << i << " is " << actual[i] << " instead of " << expected[i]
                                       << ", and its terms add up to " << terms[i];
  }
  return testing::AssertionSuccess();
}

// A convolution that keeps the image's size, with planar operands for a test to change.
struct SampleLayer {
  explicit SampleLayer(Random& source)
      : random(source),
        in{Layout::kPlanar, random.between(1, 2), random.between(5, 40), random.between(1, 18), random.between(8, 18)},
        out{Layout::kPlanar, in.batch, random.coin() ? 1 : random.between(5, 40), in.height, in.width},
        input(random.floats(in.size())),
        weights(random.floats(out.channels * in.channels * 9)),
        cotangent(random.floats(out.size())),
        layout(random.coin() ? Layout::kPlanar : Layout::kBlocked),
        reverse(random.coin()) {}

  // Calls `change(element, channel, pixel)`, where the pixels of all images are numbered together.
  static void edit(const ImageShape& shape, Floats& image, const auto& change) {
    for (std::size_t i = 0; i < image.size(); ++i) {
      const std::size_t plane = i / shape.plane_size();
      change(image[i], plane % shape.channels, plane / shape.channels * shape.plane_size() + i % shape.plane_size());
    }
  }

  // Each pixel with a chance of one in `odds`.
  std::vector<bool> some_pixels(std::size_t odds) {
    std::vector<bool> chosen(in.batch * in.plane_size());
    std::generate(chosen.begin(), chosen.end(), [&] { return random.between(1, odds) == 1; });
    return chosen;
  }

  [[nodiscard]] Convolution forward(const Floats& x, const Floats& w) const {
    return {.input_shape = in,
            .output_shape = out,
            .input = x.data(),
            .weights = w.data(),
            .pad_top = 1,
            .pad_left = 1,
            .reverse = reverse};
  }

  [[nodiscard]] Floats run(Convolution convolution, const Floats& image) const {
    convolution.input_shape.layout = layout;
    const Floats stored = reference::from_planar(convolution.input_shape, image);
    Floats result(convolution.output_shape.size());
    convolution.input = stored.data();
    convolution.output = result.data();
    convolve(convolution, {});
    return result;
  }

  [[nodiscard]] testing::AssertionResult convolves(float tolerance = kTolerance) const {
    return is_accurate(run(forward(input, weights), input), reference::convolve(forward(input, weights)),
                       reference::convolve(forward(magnitudes(input), magnitudes(weights))), tolerance);
  }

  [[nodiscard]] testing::AssertionResult finds_input_gradient(float tolerance = kTolerance) const {
    Convolution backward = forward(cotangent, weights);
    std::swap(backward.input_shape, backward.output_shape);
    backward.reverse = !reverse;
    backward.transposed = true;
    return is_accurate(run(backward, cotangent), reference::input_gradient(forward(input, weights), cotangent),
                       reference::input_gradient(forward(input, magnitudes(weights)), magnitudes(cotangent)),
                       tolerance);
  }

  [[nodiscard]] testing::AssertionResult finds_filter_gradient(float tolerance = kTolerance) const {
    ImageShape shape = in;
    shape.layout = layout;
    const Floats stored = reference::from_planar(shape, input);
    Floats result(weights.size());
    compute_filter_gradient({shape, stored.data(), {out, cotangent.data()}, result.data(), 1, 1, reverse}, {});
    return is_accurate(result, reference::filter_gradient(forward(input, weights), cotangent),
                       reference::filter_gradient(forward(magnitudes(input), weights), magnitudes(cotangent)),
                       tolerance);
  }

  Random& random;
  ImageShape in;
  ImageShape out;
  Floats input;
  Floats weights;
  Floats cotangent;
  Layout layout;
  bool reverse;
};

class AccuracyTest : public EveryTarget {
 protected:
  // From barely noticeable to near the largest float.
  static constexpr std::array kFills = {30.0F, -999.0F, -9999.0F, 1e6F, 1e12F, -1e20F, 1e33F};

  Random random;
};
OFFLOAD_TEST_EVERY_TARGET(AccuracyTest);

TEST_P(AccuracyTest, AWindowOfZerosGivesZero) {
  for (std::size_t odds = 2; odds < 40; odds += 3) {
    SampleLayer layer(random);
    for (const auto& [shape, image] : {std::pair(layer.in, &layer.input), std::pair(layer.out, &layer.cotangent)}) {
      // Either whole pixels are zero, or single elements.
      const std::vector<bool> kept = layer.some_pixels(odds);
      const bool by_pixel = random.coin();
      SampleLayer::edit(shape, *image, [&](float& x, std::size_t /*channel*/, std::size_t pixel) {
        x = (by_pixel ? kept[pixel] : random.between(1, odds * odds) == 1) ? x + std::copysign(0.1F, x) : 0;
      });
    }
    EXPECT_TRUE(layer.convolves());
    EXPECT_TRUE(layer.finds_input_gradient());
    EXPECT_TRUE(layer.finds_filter_gradient());
  }
}

TEST_P(AccuracyTest, AFillValueSpoilsOnlyTheWindowsThatHoldIt) {
  for (const float fill : kFills) {
    for (const std::size_t odds : {5U, 20U, 100U}) {
      SampleLayer layer(random);
      const std::vector<bool> missing = layer.some_pixels(odds);
      const auto set = [&, all = random.coin()](float& x, std::size_t channel, std::size_t pixel) {
        if (missing[pixel] && (all || channel == 0)) x = fill;
      };
      SampleLayer::edit(layer.in, layer.input, set);
      EXPECT_TRUE(layer.convolves()) << fill;
      SampleLayer::edit(layer.out, layer.cotangent,
                        [&](float& x, std::size_t /*channel*/, std::size_t pixel) { x = missing[pixel] ? 0 : x; });
      EXPECT_TRUE(layer.finds_filter_gradient()) << fill;
      SampleLayer::edit(layer.out, layer.cotangent, set);
      EXPECT_TRUE(layer.finds_input_gradient()) << fill;
    }
  }
}

TEST_P(AccuracyTest, ARegionOfFillValuesThatTheLossMasksLeavesNoTrace) {
  for (const float fill : kFills) {
    SampleLayer layer(random);
    const std::size_t shore = random.between(2, layer.in.width - 4);
    SampleLayer::edit(layer.in, layer.input, [&](float& x, std::size_t /*channel*/, std::size_t pixel) {
      if (pixel % layer.in.width < shore) x = fill;
    });
    SampleLayer::edit(layer.out, layer.cotangent, [&](float& x, std::size_t /*channel*/, std::size_t pixel) {
      if (pixel % layer.in.width <= shore) x = 0;
    });
    EXPECT_TRUE(layer.convolves()) << fill;
    EXPECT_TRUE(layer.finds_filter_gradient()) << fill;
  }
}

TEST_P(AccuracyTest, AFilterIsJudgedByTheChannelsAndTapsThatItUses) {
  for (const float fill : kFills) {
    SampleLayer layer(random);
    // Each output reads one input, through the upper half of its filter.
    for (std::size_t i = 0; i < layer.weights.size(); ++i) {
      const std::size_t filter = i / 9;
      const bool is_used = filter % layer.in.channels == filter / layer.in.channels % layer.in.channels && i % 9 < 5;
      layer.weights[i] = is_used ? 1 + layer.weights[i] / 2 : 0;
    }
    const std::vector<bool> missing = layer.some_pixels(30);
    SampleLayer::edit(layer.in, layer.input, [&](float& x, std::size_t channel, std::size_t pixel) {
      if (channel == 0 && missing[pixel]) x = fill;
    });
    EXPECT_TRUE(layer.convolves()) << fill;
  }
}

TEST_P(AccuracyTest, FillValuesThatCancelDoNotHide) {
  SampleLayer layer(random);
  for (std::size_t i = 0; i < layer.weights.size(); ++i) {
    if (i / 9 % layer.in.channels == 1) layer.weights[i] = -layer.weights[i - 9];
  }
  const std::vector<bool> missing = layer.some_pixels(30);
  SampleLayer::edit(layer.in, layer.input, [&](float& x, std::size_t channel, std::size_t pixel) {
    if (channel < 2 && missing[pixel]) x = 1e12F;
  });
  EXPECT_TRUE(layer.convolves());
}

TEST_P(AccuracyTest, SmallIntegersAreExact) {
  for (const float largest : {1.0F, 9.0F, 127.0F}) {
    SampleLayer layer(random);
    for (Floats* values : {&layer.input, &layer.weights, &layer.cotangent}) {
      for (float& x : *values) x = std::round(x * largest);
    }
    EXPECT_TRUE(layer.convolves(0));
    EXPECT_TRUE(layer.finds_input_gradient(0));
    EXPECT_TRUE(layer.finds_filter_gradient(0));
  }
}

TEST_P(AccuracyTest, OneFilterOfFewBitsIsEnough) {
  SampleLayer layer(random);
  const Convolution convolution = layer.forward(layer.input, layer.weights);
  const auto last = layer.weights.end() - static_cast<std::ptrdiff_t>(layer.in.channels * 9);
  std::fill(last, layer.weights.end(), 0.0F);
  EXPECT_FALSE(has_filter_of_few_bits(convolution));
  last[0] = 0.125F;
  last[20] = 0.125F * ((1 << kFewBits) - 1);
  EXPECT_TRUE(has_filter_of_few_bits(convolution));
  last[20] = 0.125F * (1 << kFewBits);
  EXPECT_FALSE(has_filter_of_few_bits(convolution));
}

}  // namespace
}  // namespace offload::kernels
