#include "core/runtime/executable.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <thread>

#include "core/runtime/large_blocks.h"
#include "test/core/runtime/support.h"

namespace offload::runtime {
namespace {

constexpr std::string_view kSubtract = R"(
  func.func @main(%x: tensor<2xf32>, %y: tensor<2xf32>) -> tensor<2xf32> {
    %z = stablehlo.subtract %x, %y : tensor<2xf32>
    return %z : tensor<2xf32>
  })";

Executable compile_subtract(const CompileOptions& options = {}) {
  return cpu().compile(kSubtract, {f32({2}), f32({2})}, options);
}

Executable compile_iota(int64_t length) {
  return cpu().compile(fmt::format(R"(
    func.func @main() -> tensor<{0}xf32> {{
      %x = stablehlo.iota dim = 0 : tensor<{0}xf32>
      return %x : tensor<{0}xf32>
    }})",
                                   length),
                       {});
}

TEST(Executable, Runs) {
  EXPECT_EQ(download(run(compile_subtract(), upload({5, 7}), upload({1, 2}))[0]), (Floats{4, 5}));
}

TEST(Executable, NeedsNeitherArgumentsNorResults) {
  EXPECT_EQ(download(run(compile_iota(3))[0]), (Floats{0, 1, 2}));
  EXPECT_TRUE(run(cpu().compile("func.func @main() { return }", {})).empty());
}

TEST(Executable, GivesSeveralRowMajorResults) {
  const Executable executable = cpu().compile(R"(
    func.func @main(%x: tensor<2x3xf32>, %empty: tensor<0xf32>) -> (tensor<3x2xf32>, tensor<i1>, tensor<0xf32>) {
      %transposed = stablehlo.transpose %x, dims = [1, 0] : (tensor<2x3xf32>) -> tensor<3x2xf32>
      %true = stablehlo.constant dense<true> : tensor<i1>
      return %transposed, %true, %empty : tensor<3x2xf32>, tensor<i1>, tensor<0xf32>
    })",
                                              {f32({2, 3}), f32({0})});
  EXPECT_THAT(executable.results(), testing::ElementsAre(f32({3, 2}), Shape{ElementType::kPred, {}}, f32({0})));

  const auto results = run(executable, cpu().upload(Floats{1, 2, 3, 4, 5, 6}.data(), f32({2, 3})), upload({}));
  EXPECT_EQ(download(results[0]), (Floats{1, 4, 2, 5, 3, 6}));
  EXPECT_EQ(download(results[2]), Floats{});
}

TEST(Executable, ResultsNeverAliasBorrowedArguments) {
  const Executable identity = cpu().compile(R"(
    func.func @main(%x: tensor<1024xf32>) -> (tensor<1024xf32>, tensor<1024xf32>, tensor<32x32xf32>) {
      %square = stablehlo.reshape %x : (tensor<1024xf32>) -> tensor<32x32xf32>
      return %x, %x, %square : tensor<1024xf32>, tensor<1024xf32>, tensor<32x32xf32>
    })",
                                            {f32({1024})});
  alignas(64) std::array<float, 1024> data{};
  const auto results = run(identity, cpu().borrow(data.data(), f32({1024})));
  data.fill(1);
  for (const Buffer& result : results) EXPECT_EQ(download(result), Floats(1024, 0));
}

TEST(Executable, ChecksItsArguments) {
  const Executable subtract = compile_subtract();
  const Floats data{1, 2};
  const Buffer good = upload(data);
  const Buffer column = cpu().upload(data.data(), f32({2, 1}));
  const Buffer integers = cpu().upload(data.data(), {ElementType::kS32, {2}});
  const Buffer foreign = Client::create(load_plugin())->upload(data.data(), f32({2}));
  Buffer moved = upload(data);
  const Buffer* const hollow = &moved;
  const Buffer taker = std::move(moved);

  EXPECT_THAT([&] { run(subtract, good); }, throws("takes 2 arguments, not 1"));
  EXPECT_THAT([&] { run(subtract, good, column); }, throws("argument 1 must be f32[2], not f32[2,1]"));
  EXPECT_THAT([&] { run(subtract, integers, good); }, throws("argument 0 must be f32[2], not s32[2]"));
  for (const Buffer* bad : {&foreign, hollow, static_cast<const Buffer*>(nullptr)}) {
    EXPECT_THAT(([&] { subtract.run(std::array{&good, bad}); }), throws("argument 1 is not a buffer"));
  }
}

TEST(Executable, RunsOnManyThreadsAtOnce) {
  const Executable subtract = compile_subtract();
  const Buffer shared = upload({1, 2});
  std::vector<std::jthread> threads;
  for (const float x : {1.f, 2.f, 3.f, 4.f}) {
    threads.emplace_back([&, x] {
      for (int i = 0; i < 500; ++i) {
        ASSERT_EQ(download(run(subtract, upload({x, x}), shared)[0]), (Floats{x - 1, x - 2}));
        ASSERT_EQ(download(shared), (Floats{1, 2}));
      }
    });
  }
}

TEST(Compile, ReportsBadPrograms) {
  EXPECT_THAT([] { cpu().compile("func.func @main() { nonsense }", {}); }, throws("nonsense"));
  EXPECT_THROW(cpu().compile("", {}), Error);
}

TEST(Compile, PassesEachKindOfFlag) {
  compile_subtract({{{"xla_cpu_enable_fast_min_max", true},
                     {"xla_cpu_prefer_vector_width", int64_t{256}},
                     {"xla_disable_hlo_passes", "cse"}}});
  EXPECT_THAT([] { compile_subtract({{{"xla_no_such_flag", true}}}); }, throws("xla_no_such_flag"));
}

TEST(Compile, RefusesAProgramThatCannotFitInMemory) {
  EXPECT_THAT([] { compile_iota(2'500'000'000'000); }, throws("needs 9313.2 GiB"));
}

int64_t resident_bytes() {
  int64_t total_pages = 0, resident_pages = 0;
  std::ifstream("/proc/self/statm") >> total_pages >> resident_pages;
  return resident_pages * getpagesize();
}

TEST(Memory, StaysFlatOverManyRuns) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "a sanitizer's own memory grows with each allocation";
#endif
  const Executable subtract = compile_subtract();
  alignas(64) const std::array<float, 2> data{1, 2};
  const auto repeat = [&](int times) {
    for (int i = 0; i < times; ++i) download(run(subtract, upload({3, 4}), cpu().borrow(data.data(), f32({2})))[0]);
  };
  repeat(1'000);
  const int64_t before = resident_bytes();
  repeat(10'000);
  // Leaking even the smallest block on each run would add 32 bytes.
  EXPECT_LT(resident_bytes() - before, 10'000 * 16);
}

// The kernel marks a range that was advised to use huge pages with "hg", whether or not it has any to give.
int count_advised_ranges() {
  std::ifstream ranges("/proc/self/smaps");
  int count = 0;
  for (std::string line; std::getline(ranges, line);) {
    count += line.starts_with("VmFlags:") && line.find(" hg") != std::string::npos;
  }
  return count;
}

TEST(Memory, LargeBuffersAskForHugePages) {
  if (!std::filesystem::exists("/sys/kernel/mm/transparent_hugepage")) GTEST_SKIP() << "the kernel has no huge pages";
  manage_large_blocks(load_plugin()->library());
  const Executable iota = compile_iota(1 << 24);
  const int before = count_advised_ranges();
  const auto results = run(iota);
  EXPECT_GT(count_advised_ranges(), before);
}

TEST(Memory, ACallsBlockIsReusedOnlyOnceItIsFree) {
  for (const size_t size : {size_t{0}, (size_t{1} << 20) - 4096, size_t{1} << 20, size_t{33} << 20}) {
    std::shared_ptr<char> first = allocate_for_call(64, size);
    const std::shared_ptr<char> second = allocate_for_call(64, size);
    std::fill_n(first.get(), size, 1);
    std::fill_n(second.get(), size, 2);
    EXPECT_EQ(std::count(first.get(), first.get() + size, 1), size);
    const auto address = reinterpret_cast<uintptr_t>(first.get());
    EXPECT_EQ(address % 64, 0);
    first.reset();
    first = allocate_for_call(64, size);
    EXPECT_TRUE(size < size_t{1} << 20 || reinterpret_cast<uintptr_t>(first.get()) == address);
  }
}

TEST(Memory, ReusedLargeBlocksAreRightAndDoNotPileUp) {
  constexpr int64_t kLength = 9 << 20;
  manage_large_blocks(load_plugin()->library());
  const Executable iota = compile_iota(kLength);
  const auto is_right = [&] {
    const Floats values = download(run(iota)[0]);
    return values[1] == 1 && 2 * values[kLength / 2] == kLength && values.back() == kLength - 1;
  };
  EXPECT_TRUE(is_right());
  const int64_t before = resident_bytes();
  for (int i = 0; i < 4; ++i) EXPECT_TRUE(is_right());
  EXPECT_LT(resident_bytes() - before, 2 * kLength * int64_t{sizeof(float)});
}

}  // namespace
}  // namespace offload::runtime
