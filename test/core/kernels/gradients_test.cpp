// The kernels of a backward pass. They are entered through their calls, since a part of each is in the decoding.
#include <algorithm>
#include <array>
#include <bit>

#include "core/kernels/list.h"
#include "test/core/kernels/reference.h"
#include "test/core/kernels/support.h"

namespace offload::kernels {
namespace {

// An image in a layout that is chosen at random, kept beside its planar form.
struct TestImage {
  TestImage(ImageShape size, Random& random) : shape(size) {
    shape.layout = random.coin() ? Layout::kPlanar : Layout::kBlocked;
    planar = random.floats(shape.batch * shape.channels * shape.plane_size());
  }

  Array array() {
    stored = reference::from_planar(shape, planar);
    if (shape.layout == Layout::kPlanar)
      return {stored.data(), {shape.batch, shape.channels, shape.height, shape.width}};
    return {stored.data(), {shape.batch, shape.blocks(), shape.height, shape.width, kChannelBlock}};
  }

  [[nodiscard]] std::vector<float> written() const { return reference::to_planar(shape, stored.data()); }

  void sprinkle(const std::vector<float>& values, std::size_t count, Random& random) {
    for (; count > 0; --count)
      planar[random.between(0, planar.size() - 1)] = values[random.between(0, values.size() - 1)];
  }

  ImageShape shape;
  std::vector<float> planar;
  std::vector<float> stored;
};

// A convolution with random padding, and a cotangent of its output.
class Layer {
 public:
  Layer(const ImageShape& size, std::size_t outputs, Random& random)
      : padding_{random.between(0, 2), random.between(size.height < 3 ? 2 : 0, 2), random.between(0, 2),
                 random.between(size.width < 3 ? 2 : 0, 2)},
        reverse_(random.coin()),
        input_(size, random),
        cotangent_({size.layout, size.batch, outputs, size.height + padding_[0] + padding_[1] - 2,
                    size.width + padding_[2] + padding_[3] - 2},
                   random),
        weights_({Layout::kPlanar, outputs, size.channels, 3, 3}, random) {
    weights_.shape.layout = Layout::kPlanar;
  }

  void add_non_finite_values(Random& random) {
    (random.coin() ? input_ : cotangent_).sprinkle({kNaN, kInf, -kInf}, random.between(1, 3), random);
  }

  testing::AssertionResult input_gradient_matches(Activation activation, const Workers& workers, Random& random) {
    TestImage result(input_.shape, random);
    TestImage mask(input_.shape, random);
    mask.sprinkle({0.0F, -0.0F, kNaN}, mask.planar.size() / 4, random);
    Call call{{cotangent_.array(), weights_.array()}, {result.array()}, attributes()};
    call.attributes["activation"] = static_cast<std::int64_t>(activation);
    if (activation != Activation::kNone) call.operands.push_back(mask.array());
    convolve(decode_input_gradient(call), workers);

    std::vector<float> expected = reference::input_gradient(forward(), cotangent_.planar);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      expected[i] = reference::apply_mask(activation, mask.planar[i], expected[i]);
    }
    return all_close(result.written(), expected, tolerance(cotangent_.shape.channels * 9));
  }

  std::vector<float> filter_gradient(const Workers& workers) {
    compute_filter_gradient(
        decode_filter_gradient({{input_.array(), cotangent_.array()}, {weights_.array()}, attributes()}), workers);
    return weights_.written();
  }

  testing::AssertionResult filter_gradient_matches(const Workers& workers) {
    const std::vector<float> actual = filter_gradient(workers);
    return all_close(actual, reference::filter_gradient(forward(), cotangent_.planar),
                     tolerance(cotangent_.shape.batch * cotangent_.shape.plane_size()));
  }

 private:
  // A sum of random products is about a third of the root of their number. Winograd's error has a tile's worth at
  // least.
  static float tolerance(std::size_t terms) { return 5e-6F * std::sqrt(static_cast<float>(terms + 16)); }

  [[nodiscard]] Convolution forward() const {
    ImageShape shape = input_.shape;
    shape.layout = Layout::kPlanar;
    return {.input_shape = shape,
            .output_shape = cotangent_.shape,
            .input = input_.planar.data(),
            .weights = weights_.planar.data(),
            .pad_top = padding_[0],
            .pad_left = padding_[2],
            .reverse = reverse_};
  }

  [[nodiscard]] decltype(Call::attributes) attributes() const {
    return {{"pad_top", padding_[0]},   {"pad_bottom", padding_[1]}, {"pad_left", padding_[2]},
            {"pad_right", padding_[3]}, {"reverse", reverse_},       {"skip_unused", 0}};
  }

  std::array<std::size_t, 4> padding_;  // top, bottom, left, right
  bool reverse_;
  TestImage input_;
  TestImage cotangent_;
  TestImage weights_;
};

class GradientsTest : public EveryTarget {
 protected:
  // As often a few as some blocks, since they take different paths.
  std::size_t channels() { return random.between(1, random.coin() ? 5 : 40); }
  ImageShape image() {
    return {Layout::kPlanar, random.between(1, 3), channels(), random.between(1, 13), random.between(1, 13)};
  }
  Layer layer() {
    const ImageShape size = image();
    return {size, channels(), random};
  }
  Activation activation() {
    return static_cast<Activation>(random.between(0, static_cast<std::size_t>(kLastActivation)));
  }

  Random random;
  TestPool pool;
};
OFFLOAD_TEST_EVERY_TARGET(GradientsTest);

TEST_P(GradientsTest, BothMatchTheReference) {
  for (int i = 0; i < 100; ++i) {
    Layer small = layer();
    ASSERT_TRUE(small.input_gradient_matches(activation(), {}, random)) << "case " << i;
    ASSERT_TRUE(small.filter_gradient_matches({})) << "case " << i;
  }
}

TEST_P(GradientsTest, NonFiniteValuesLandWhereTheDefinitionPutsThem) {
  for (int i = 0; i < 100; ++i) {
    Layer small = layer();
    small.add_non_finite_values(random);
    ASSERT_TRUE(small.input_gradient_matches(activation(), {}, random)) << "case " << i;
    ASSERT_TRUE(small.filter_gradient_matches({})) << "case " << i;
  }
}

TEST_P(GradientsTest, LargeLayersGiveTheSameBitsForAnyNumberOfWorkers) {
  // Several segments of tiles, directly and by Winograd's algorithm; then several shares of the channels each way.
  for (Layer large :
       {Layer({Layout::kPlanar, 3, 2, 45, 50}, 70, random), Layer({Layout::kPlanar, 3, 20, 45, 50}, 18, random),
        Layer({Layout::kPlanar, 1, 140, 7, 6}, 150, random)}) {
    EXPECT_TRUE(large.input_gradient_matches(Activation::kKeepIfPositive, pool.workers(3), random));
    EXPECT_TRUE(large.filter_gradient_matches(pool.workers(3)));
    EXPECT_TRUE(all_close(large.filter_gradient(pool.workers(5)), large.filter_gradient({}), 0.0F));
  }
}

TEST_P(GradientsTest, AnImageWithACotangentOfZerosCanBeSkipped) {
  for (const std::size_t inputs : {1U, 9U, 20U}) {
    TestImage input({Layout::kPlanar, 2, inputs, 5, 6}, random);
    TestImage cotangent({Layout::kPlanar, 2, 7, 3, 4}, random);
    std::fill_n(input.planar.begin(), input.planar.size() / 2, kNaN);
    std::fill_n(cotangent.planar.begin(), cotangent.planar.size() - 1, 0.0F);
    std::vector<float> weights(7 * inputs * 9, kInf);
    const Array filters{weights.data(), {7, inputs, 3, 3}};
    decltype(Call::attributes) attributes{{"pad_top", 0},   {"pad_bottom", 0}, {"pad_left", 0},
                                          {"pad_right", 0}, {"reverse", 0},    {"skip_unused", 1}};

    TestImage result(input.shape, random);
    Call call{{cotangent.array(), filters}, {result.array()}, attributes};
    call.attributes["activation"] = 0;
    convolve(decode_input_gradient(call), {});
    const std::vector<float> written = result.written();
    EXPECT_EQ(std::ranges::count(written, 0.0F), written.size() / 2);
    EXPECT_EQ(written.front(), 0.0F);

    compute_filter_gradient(decode_filter_gradient({{input.array(), cotangent.array()}, {filters}, attributes}), {});
    EXPECT_TRUE(std::ranges::all_of(weights, [](float weight) { return std::isfinite(weight); }));
    EXPECT_NEAR(weights.back(), input.planar.back() * cotangent.planar.back(), 1e-5F);

    cotangent.planar.back() = 0;
    compute_filter_gradient(decode_filter_gradient({{input.array(), cotangent.array()}, {filters}, attributes}), {});
    EXPECT_EQ(std::ranges::count(weights, 0.0F), weights.size());
  }
}

TEST_P(GradientsTest, PoolingMovesTheFirstMaximumOfEachSquare) {
  const auto same_bits = [](float a, float b) {
    return std::bit_cast<std::uint32_t>(a) == std::bit_cast<std::uint32_t>(b);
  };
  for (int i = 0; i < 60; ++i) {
    TestImage whole(i == 0 ? ImageShape{Layout::kPlanar, 3, 40, 41, 43} : image(), random);
    whole.sprinkle({0.0F, -0.0F, 0.0F, -0.0F, 1.0F, -kInf, -kInf, kInf, kNaN, -kNaN}, whole.planar.size(), random);
    const ImageShape shape = pooled_shape(whole.shape);
    TestImage pooled(shape, random);
    TestImage spread(whole.shape, random);
    std::vector<std::uint8_t> bytes(shape.size());
    const Array choices{
        bytes.data(), {shape.batch, shape.blocks(), shape.height, shape.width, kChannelBlock}, Element::kI8};
    const decltype(Call::attributes) attributes{{"channels", shape.channels}};

    choose_maxima(decode_pool_choose({{whole.array()}, {choices}, attributes}), pool.workers(3));
    scatter_chosen(decode_pool_scatter({{pooled.array(), choices}, {spread.array()}, attributes}), pool.workers(3));
    gather_chosen(decode_pool_gather({{whole.array(), choices}, {pooled.array()}, attributes}), pool.workers(3));

    std::vector<float> gathered;
    std::vector<float> scattered(whole.planar.size());
    for (const std::size_t place : reference::first_maxima(whole.shape, whole.planar)) {
      scattered[place] = pooled.planar[gathered.size()];
      gathered.push_back(whole.planar[place]);
    }
    ASSERT_TRUE(std::ranges::equal(pooled.written(), gathered, same_bits)) << "case " << i;
    ASSERT_TRUE(std::ranges::equal(spread.written(), scattered, same_bits)) << "case " << i;
  }
}

TEST_P(GradientsTest, SumsEachChannel) {
  for (int i = 0; i < 20; ++i) {
    TestImage summed(i == 0 ? ImageShape{Layout::kPlanar, 3, 40, 41, 43} : image(), random);
    summed.shape.layout = Layout::kBlocked;
    summed.sprinkle({kNaN, kInf, -kInf}, random.between(0, 2), random);
    const ImageShape& shape = summed.shape;
    std::vector<float> actual(shape.channels);
    sum_channels(decode_channel_sums({{summed.array()}, {Array{actual.data(), {shape.channels}}}, {}}),
                 pool.workers(3));

    std::vector<double> sums(shape.channels);
    for (std::size_t k = 0; k < summed.planar.size(); ++k)
      sums[k / shape.plane_size() % shape.channels] += summed.planar[k];
    ASSERT_TRUE(all_close(actual, {sums.begin(), sums.end()}, 5e-5F)) << "case " << i;
  }
}

}  // namespace
}  // namespace offload::kernels
