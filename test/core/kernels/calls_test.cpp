#include "core/kernels/list.h"

#include <gmock/gmock.h>

#include <stdexcept>

namespace offload::kernels {
namespace {

Call convolution_call() {
  return {{{nullptr, {2, 2, 9, 8, 16}}, {nullptr, {5, 20, 3, 3}}, {nullptr, {5}}},
          {Array{nullptr, {2, 5, 4, 5}}},
          {{"activation", 1},
           {"max_pool", 1},
           {"pad_top", 0},
           {"pad_bottom", 1},
           {"pad_left", 2},
           {"pad_right", 2},
           {"reverse", 1}}};
}

Call dense_call() {
  return {{{nullptr, {2, 7}}, {nullptr, {7, 5}}, {nullptr, {5}}},
          {Array{nullptr, {2, 5}}},
          {{"activation", 0}, {"transposed", 0}}};
}

// A call about the convolution above, without its pooling.
Call gradient_call(std::vector<Array> operands, Array result) {
  Call call{std::move(operands), {std::move(result)}, convolution_call().attributes};
  call.attributes.erase("max_pool");
  call.attributes["skip_unused"] = 0;
  if (call.operands.size() < 3) call.attributes.erase("activation");
  return call;
}

auto refuses(const char* reason) { return testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr(reason)); }

// Every array's shape is tied to another's, so no single dimension can change, appear or vanish on its own. Only an
// image's extent can grow by one unnoticed, under pooling.
template <class Decode>
void expect_every_wrong_shape_refused(const Call& valid, Decode decode) {
  for (std::size_t a = 0; a <= valid.operands.size(); ++a) {
    const auto expect_refused = [&](auto change) {
      Call call = valid;
      change((a < call.operands.size() ? call.operands[a] : call.results[0]).dimensions);
      EXPECT_THROW(decode(call), std::invalid_argument) << "array " << a;
    };
    expect_refused([](Dimensions& dimensions) { dimensions.clear(); });
    expect_refused([](Dimensions& dimensions) { dimensions.pop_back(); });
    expect_refused([](Dimensions& dimensions) { dimensions.push_back(1); });
    for (std::size_t d = 0; d < 5; ++d) {
      expect_refused([d](Dimensions& dimensions) { dimensions[d % dimensions.size()] += kChannelBlock; });
      expect_refused([d](Dimensions& dimensions) { dimensions[d % dimensions.size()] = 0; });
    }
  }
}

TEST(CallsTest, DecodesAConvolution) {
  const Convolution convolution = decode_convolution(convolution_call());
  EXPECT_EQ(convolution.input_shape.layout, Layout::kBlocked);
  EXPECT_EQ(convolution.input_shape.channels, 20U);
  EXPECT_EQ(convolution.output_shape.layout, Layout::kPlanar);
  EXPECT_EQ(convolution.pad_top, 0U);
  EXPECT_EQ(convolution.pad_left, 2U);
  EXPECT_EQ(convolution.activation, Activation::kMaxWithZero);
  EXPECT_TRUE(convolution.reverse && convolution.max_pool);
}

TEST(CallsTest, RefusesWrongShapes) {
  EXPECT_NO_THROW(decode_dense(dense_call()));
  expect_every_wrong_shape_refused(convolution_call(), decode_convolution);
  expect_every_wrong_shape_refused(dense_call(), decode_dense);
}

TEST(CallsTest, RefusesWrongShapesInGradients) {
  const auto check = [](const Call& call, auto decode) {
    EXPECT_NO_THROW(decode(call));
    expect_every_wrong_shape_refused(call, decode);
  };
  const Array input{nullptr, {2, 2, 9, 8, 16}};
  const Array weights{nullptr, {5, 20, 3, 3}};
  const Array cotangent{nullptr, {2, 5, 8, 10}};
  check(gradient_call({cotangent, weights, input}, {nullptr, {2, 20, 9, 8}}), decode_input_gradient);
  check(gradient_call({input, cotangent}, weights), decode_filter_gradient);

  const Array pooled{nullptr, {2, 20, 4, 4}};
  const Array choices{nullptr, {2, 2, 4, 4, 16}, Element::kI8};
  check({{input}, {choices}, {{"channels", 20}}}, decode_pool_choose);
  check({{input, choices}, {pooled}, {{"channels", 20}}}, decode_pool_gather);
  check({{pooled, choices}, {input}, {{"channels", 20}}}, decode_pool_scatter);

  EXPECT_THAT([&] { decode_channel_sums({{input}, {Array{nullptr, {33}}}, {}}); }, refuses("must have shape"));
  EXPECT_THAT([&] { decode_channel_sums({{pooled}, {Array{nullptr, {20}}}, {}}); }, refuses("a blocked image"));
  EXPECT_THAT([&] { decode_pool_choose({{input}, {Array{nullptr, choices.dimensions}}, {{"channels", 20}}}); },
              refuses("dtype i8"));
}

TEST(CallsTest, RefusesWrongNumbersOfOperands) {
  for (const std::size_t count : {0U, 1U, 4U}) {
    Call call = dense_call();
    call.operands.resize(count);
    EXPECT_THAT([&] { decode_dense(call); }, refuses("2 or 3 operands"));
  }
}

TEST(CallsTest, RefusesWrongAttributes) {
  const Call valid = convolution_call();
  for (const auto& entry : valid.attributes) {
    Call call = valid;
    const auto decode = [&] { decode_convolution(call); };
    for (const std::int64_t value : {-1, 4}) {
      call.attributes[entry.first] = value;
      EXPECT_THAT(decode, refuses("must be from 0 to"));
    }
    call.attributes["stride"] = 2;
    EXPECT_THAT(decode, refuses("expected 7 attributes"));
    call.attributes.erase(entry.first);
    EXPECT_THAT(decode, refuses("is missing"));
  }
}

}  // namespace
}  // namespace offload::kernels
