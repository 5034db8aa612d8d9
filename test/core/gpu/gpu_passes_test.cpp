// Which loops and reductions become which GPU kernels. test/runtime/gpu.jl checks what the kernels compute.
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "core/analysis/counters.h"
#include "core/ir/text.h"
#include "core/targets/gpu/pipeline.h"

namespace offload::opt {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;
using Launches = std::vector<std::pair<int64_t, int64_t>>;  // blocks and threads

ir::Graph for_gpu(const std::string& text, bool has_kernels = true) {
  return gpu::kPipeline.optimize(ir::parse(text), {has_kernels});
}

Launches launches(const std::string& text) {
  const ir::Graph graph = for_gpu(text);
  Launches found;
  for (const ir::Op& op : ir::find_ops<ir::Kernel>(graph, graph.main)) {
    found.emplace_back(op.as<ir::Kernel>()->blocks, op.as<ir::Kernel>()->threads);
  }
  return found;
}

// `body` makes %next of the state %x, and %go of %more, which is whether %i is below 100.
std::string loop(const std::string& type, const std::string& body, const std::string& go = "%go = lt %i, %last") {
  return fmt::format(R"((%first: {0}, %given: i1) {{
    %true = constant {{type = i1, bits = [1]}}
    %one = constant {{type = i64, bits = [1]}}
    %last = constant {{type = i64, bits = [100]}}
    %a, %b, %result = while %true, %one, %first {{most_iterations = 100, counted = true, derived = false}} (%flag: i1, %i: i64, %x: {0}) {{
      {1}
      %j = add %i, %one
      %more = lt %i, %last
      {2}
      yield %go, %j, %next
    }}
    yield %result
  }})",
                     type, body, go);
}

std::string reversing(int length, const std::string& go = "%go = lt %i, %last") {
  return loop(fmt::format("f32[{}]", length), "%next = reverse %x {dims = [0]}", go);
}

std::string stencil(int length, int shift) {
  return loop(
      fmt::format("f32[{}]", length),
      fmt::format("%part = slice %x {{start = [{}], step = [1], shape = [{}]}}\n%next = dynamic_update %x, %part, %one",
                  shift + 1, length - 8));
}

std::string centring(int inner, int length, int outer) {
  return fmt::format(R"((%x: f32[{0},{1},{2}]) {{
    %sums = reduce %x {{function = add, dims = [1]}}
    %spread = broadcast %sums {{shape = [{0},{1},{2}], dims = [0,2]}}
    %centred = sub %x, %spread
    yield %centred
  }})",
                     inner, length, outer);
}

std::optional<int64_t> count_of(const ir::Graph& graph) {
  return analysis::trip_count(graph, ir::find_ops<ir::While>(graph, graph.main).at(0));
}

TEST(GpuKernels, IndependentElementsGetAThreadEach) {
  EXPECT_THAT(launches(loop("f32[100000]", "%next = mul %x, %x")), ElementsAre(Pair(782, 128)));
  EXPECT_THAT(launches(loop("f16[100000]", "%next = mul %x, %x")), IsEmpty());
}

TEST(GpuKernels, ASmallLoopGetsOneBlock) {
  EXPECT_THAT(launches(reversing(8)), ElementsAre(Pair(1, 32)));
  EXPECT_THAT(launches(reversing(200)), ElementsAre(Pair(1, 256)));
  EXPECT_THAT(launches(reversing(8192)), ElementsAre(Pair(1, 512)));
  EXPECT_THAT(launches(reversing(8193)), IsEmpty());
}

TEST(GpuKernels, AStencilGetsTiles) {
  EXPECT_THAT(launches(stencil(4095, 1)), ElementsAre(Pair(1, 512)));
  EXPECT_THAT(launches(stencil(4096, 1)), ElementsAre(Pair(6, 1024)));
  EXPECT_EQ(launches(stencil(10000, 4)), Launches(2, {14, 1024}));
  EXPECT_THAT(launches(stencil(10000, 5)), IsEmpty());
}

TEST(GpuKernels, RowsThatFitInRegistersAreFused) {
  EXPECT_THAT(launches(centring(1, 15, 1000)), IsEmpty());
  EXPECT_THAT(launches(centring(1, 16, 1000)), ElementsAre(Pair(250, 128)));
  EXPECT_THAT(launches(centring(1, 8192, 3)), ElementsAre(Pair(3, 512)));
  EXPECT_THAT(launches(centring(1, 8193, 3)), IsEmpty());
  EXPECT_THAT(launches(centring(2, 32, 1024)), ElementsAre(Pair(512, 128)));
  EXPECT_THAT(launches(centring(2, 32, 1025)), IsEmpty());
}

TEST(GpuKernels, CanBeTurnedOff) {
  EXPECT_FALSE(for_gpu(reversing(8), /*has_kernels=*/false).has<ir::Kernel>());
  EXPECT_FALSE(for_gpu(centring(1, 16, 4), /*has_kernels=*/false).has<ir::Kernel>());
}

TEST(CountedLoops, ALoopThatCanThrowIsCountedIfItsResultsAreSmall) {
  const std::string may_throw = "%go = and %more, %given";
  EXPECT_EQ(count_of(ir::parse(reversing(1 << 20, may_throw))), std::nullopt);
  EXPECT_EQ(count_of(for_gpu(reversing(1 << 20, may_throw))), 100);
  EXPECT_EQ(count_of(for_gpu(reversing((1 << 20) + 1, may_throw))), std::nullopt);
  EXPECT_EQ(count_of(for_gpu(reversing((1 << 20) + 1))), 100);
}

TEST(CountedLoops, ALoopThatMayBeSkippedIsCountedUnderItsCondition) {
  std::string text = reversing(10000);
  const ir::Graph graph = for_gpu(text.replace(text.find("while %true"), 11, "while %given"));
  const std::vector<ir::Op> loops = ir::find_ops<ir::While>(graph, graph.main);
  ASSERT_EQ(loops.size(), 2);
  EXPECT_EQ(graph.splat(loops[0].body.yields[0]), 0);
  EXPECT_EQ(analysis::trip_count(graph, loops[1]), 100);
}

}  // namespace
}  // namespace offload::opt
