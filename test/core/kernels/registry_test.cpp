// The handlers inside the real CPU plugin, against XLA's own operations.
#include "core/kernels/handlers.h"

#include <gmock/gmock.h>

#include <array>

#include "core/runtime/client.h"
#include "test/core/kernels/support.h"

namespace offload::kernels {
namespace {

using runtime::ElementType;
using runtime::Shape;

std::vector<std::vector<float>> run(std::string_view program, const std::vector<Shape>& parameters) {
  const auto plugin = runtime::Plugin::load(std::array{std::filesystem::path(OFFLOAD_CPU_PLUGIN)});
  for (const Handler& handler : handlers()) {
    plugin->register_handler(handler.name, handler.function);
  }
  const auto client = runtime::Client::create(plugin);

  Random random;
  std::vector<runtime::Buffer> buffers;
  std::vector<const runtime::Buffer*> arguments;
  buffers.reserve(parameters.size());
  arguments.reserve(parameters.size());
  for (const Shape& shape : parameters) {
    const auto values = random.floats(shape.bytes() / sizeof(float), 0.25F);
    arguments.push_back(&buffers.emplace_back(client->upload(values.data(), shape)));
  }

  std::vector<std::vector<float>> results;
  for (const runtime::Buffer& result : client->compile(program, parameters).run(arguments)) {
    result.download(results.emplace_back(result.shape().bytes() / sizeof(float)).data());
  }
  return results;
}

TEST(RegistryTest, ConvolutionAgreesWithXla) {
  const auto results = run(R"(
    func.func @main(%x: tensor<2x24x30x21xf32>, %w: tensor<40x24x3x3xf32>)
        -> (tensor<2x40x29x23xf32>, tensor<2x40x29x23xf32>) {
      %ours = stablehlo.custom_call @offload_conv3x3(%x, %w) {api_version = 4 : i32, backend_config = {
          activation = 0, max_pool = 0, pad_top = 0, pad_bottom = 1, pad_left = 2, pad_right = 2, reverse = 1}}
          : (tensor<2x24x30x21xf32>, tensor<40x24x3x3xf32>) -> tensor<2x40x29x23xf32>
      %reversed = stablehlo.reverse %w, dims = [2, 3] : tensor<40x24x3x3xf32>
      %theirs = stablehlo.convolution(%x, %reversed) dim_numbers = [b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1],
          window = {pad = [[0, 1], [2, 2]]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64}
          : (tensor<2x24x30x21xf32>, tensor<40x24x3x3xf32>) -> tensor<2x40x29x23xf32>
      return %ours, %theirs : tensor<2x40x29x23xf32>, tensor<2x40x29x23xf32>
    })",
                           {{ElementType::kF32, {2, 24, 30, 21}}, {ElementType::kF32, {40, 24, 3, 3}}});
  EXPECT_TRUE(all_close(results[0], results[1]));
}

TEST(RegistryTest, DenseAgreesWithXla) {
  const auto results =
      run(R"(
    func.func @main(%x: tensor<9x700xf32>, %w: tensor<700x500xf32>, %b: tensor<500xf32>)
        -> (tensor<9x500xf32>, tensor<9x500xf32>) {
      %ours = stablehlo.custom_call @offload_dense(%x, %w, %b)
          {api_version = 4 : i32, backend_config = {activation = 0, transposed = 0}}
          : (tensor<9x700xf32>, tensor<700x500xf32>, tensor<500xf32>) -> tensor<9x500xf32>
      %product = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0]
          : (tensor<9x700xf32>, tensor<700x500xf32>) -> tensor<9x500xf32>
      %bias = stablehlo.broadcast_in_dim %b, dims = [1] : (tensor<500xf32>) -> tensor<9x500xf32>
      %theirs = stablehlo.add %product, %bias : tensor<9x500xf32>
      return %ours, %theirs : tensor<9x500xf32>, tensor<9x500xf32>
    })",
          {{ElementType::kF32, {9, 700}}, {ElementType::kF32, {700, 500}}, {ElementType::kF32, {500}}});
  EXPECT_TRUE(all_close(results[0], results[1]));
}

TEST(RegistryTest, AWrongShapeIsAnError) {
  const auto call = [] {
    run(R"(
      func.func @main(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
        %y = stablehlo.custom_call @offload_dense(%x, %x)
            {api_version = 4 : i32, backend_config = {activation = 0, transposed = 0}}
            : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
        return %y : tensor<2x3xf32>
      })",
        {{ElementType::kF32, {2, 3}}});
  };
  EXPECT_THAT(call, testing::ThrowsMessage<runtime::Error>(
                        testing::HasSubstr("offload_dense: the input must have shape [2, 2], not [2, 3]")));
}

TEST(RegistryTest, AWrongElementTypeIsAnError) {
  const auto call = [] {
    run(R"(
      func.func @main(%x: tensor<2x2xi32>) -> tensor<2x2xf32> {
        %y = stablehlo.custom_call @offload_dense(%x, %x)
            {api_version = 4 : i32, backend_config = {activation = 0, transposed = 0}}
            : (tensor<2x2xi32>, tensor<2x2xi32>) -> tensor<2x2xf32>
        return %y : tensor<2x2xf32>
      })",
        {{ElementType::kS32, {2, 2}}});
  };
  EXPECT_THAT(call, testing::ThrowsMessage<runtime::Error>(testing::HasSubstr("dtype")));
}

}  // namespace
}  // namespace offload::kernels
