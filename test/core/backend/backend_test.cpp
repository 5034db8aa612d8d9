// What test/runtime/devices.jl and test/runtime/sharding.jl cannot reach of the backend.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <bit>
#include <cstdlib>
#include <fstream>
#include <random>
#include <thread>

#include "core/backend/cache.h"
#include "core/backend/executable.h"
#include "core/backend/float64.h"
#include "core/backend/mesh.h"
#include "core/ir/builder.h"
#include "core/ir/text.h"
#include "core/runtime/types/error.h"

namespace offload::backend {
namespace {

namespace fs = std::filesystem;
using runtime::Sharding;
using testing::ElementsAre;
using testing::IsEmpty;

TEST(Float64, IsRefusedByATpuWhereTheUserComputesWithIt) {
  const auto squared = [](ir::Place place) {
    ir::Builder b;
    const ir::ValueId x = b.input({ir::Element::kF32, {}});
    const ir::ValueId square = [&] {
      const ir::Builder::From from(b, place);
      const ir::ValueId wide = b.add(ir::Convert{ir::Element::kF64}, {x});
      return b.add(ir::Convert{ir::Element::kF32}, {b.apply(ir::Function::kMul, {wide, wide})});
    }();
    return std::move(b).finish({square});
  };
  const ir::Place line = ir::Place::at("model.jl", 7);
  EXPECT_EQ(find_float64(squared({.is_scratch = true})), std::nullopt);
  EXPECT_EQ(find_float64(squared(line)), line);
  EXPECT_TRUE(imitates_float64("tpu") && !imitates_float64("cuda"));
  const auto message = testing::AllOf(testing::HasSubstr("model.jl:7"), testing::HasSubstr("precision = :emulated"));
  EXPECT_THAT([&] { refuse_float64(line); }, testing::ThrowsMessage<Unsupported>(message));
}

class CacheTest : public testing::Test {
 protected:
  void SetUp() override { fs::create_directories(folder()); }
  void TearDown() override { fs::remove_all(folder()); }

  static fs::path folder() { return fs::path(testing::TempDir()) / ("offload-cache-" + std::to_string(getpid())); }
  static Cache::Key key(int number) { return Cache::key({std::to_string(number)}); }
  static fs::path file(int number) { return folder() / (key(number) + ".executable"); }
  static void store(const Cache& cache, int number, size_t size) {
    cache.store(key(number), [&] { return std::string(size, static_cast<char>(number)); });
  }
};

TEST_F(CacheTest, KeysTellPartsApart) { EXPECT_NE(Cache::key({"ab", "c"}), Cache::key({"a", "bc"})); }

TEST_F(CacheTest, IgnoresDamagedEntries) {
  const Cache cache(folder(), 1 << 20);
  for (int number = 0; number < 4; ++number) store(cache, number, 100);
  fs::resize_file(file(0), 10);
  std::fstream(file(1), std::ios::in | std::ios::out).seekp(50).put('x');
  fs::copy_file(file(3), file(2), fs::copy_options::overwrite_existing);
  fs::create_directory(file(4));
  for (const int number : {0, 1, 2, 4, 5}) EXPECT_EQ(cache.find(key(number)), std::nullopt) << number;
  EXPECT_EQ(cache.find(key(3)), std::string(100, 3));
}

TEST_F(CacheTest, StaysWithinItsBoundAndKeepsWhatIsUsed) {
  constexpr uint64_t kBound = 16000;
  const Cache cache(folder(), kBound);
  std::ofstream(folder() / "notes.txt") << "not an entry";
  for (int number = 0; number < 40; ++number) {
    store(cache, number, 1000);
    ASSERT_TRUE(cache.find(key(0)));
    uint64_t total = 0;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder())) total += entry.file_size();
    EXPECT_LE(total, kBound);
  }
  EXPECT_FALSE(cache.find(key(1)));
  EXPECT_TRUE(fs::exists(folder() / "notes.txt"));
}

TEST_F(CacheTest, GivesConcurrentReadersAllOrNothing) {
  const Cache cache(folder(), 40000);
  const auto work = [&] {
    for (int iteration = 0; iteration < 30; ++iteration) {
      store(cache, iteration % 6, 10000);
      const std::string whole(10000, static_cast<char>(iteration % 5));
      EXPECT_EQ(cache.find(key(iteration % 5)).value_or(whole), whole);
    }
  };
  const std::jthread other(work);
  work();
}

TEST_F(CacheTest, IsOffInAFolderThatAnyoneCanWriteTo) {
  setenv("OFFLOAD_CACHE_DIR", folder().c_str(), 1);
  setenv("OFFLOAD_CACHE_MB", "1", 1);
  EXPECT_TRUE(Cache::from_environment());
  fs::permissions(folder(), fs::perms::others_write, fs::perm_options::add);
  EXPECT_FALSE(Cache::from_environment());
}

TEST(Mesh, FindsTheAxesThatShardingsShare) {
  const std::vector shardings = {Sharding::make({2, 1}, {0, 1, 0, 1, 0, 1}), Sharding::make({6}, {0, 3, 1, 4, 2, 5}),
                                 Sharding::make({6}, {0, 1, 2, 3, 4, 5})};
  const Mesh mesh(shardings, 6);
  EXPECT_THAT(mesh.sizes(), ElementsAre(3, 2));
  EXPECT_THAT(mesh.axes_of(shardings[0], 2), ElementsAre(ElementsAre(1), IsEmpty()));
  EXPECT_THAT(mesh.axes_of(shardings[1], 1), ElementsAre(ElementsAre(1, 0)));
  EXPECT_THAT(mesh.axes_of(shardings[2], 1), ElementsAre(ElementsAre(0, 1)));
}

TEST(Mesh, RefusesTilesThatFollowNoAxes) {
  EXPECT_THROW(Mesh(std::vector{Sharding::make({2}, {0, 1, 1, 0})}, 4), runtime::Error);
  EXPECT_THROW(Mesh(std::vector{Sharding::make({2}, {1, 0})}, 2), runtime::Error);
  EXPECT_THROW(Sharding::make({2}, {0, 0, 0, 1}), runtime::Error);
}

// The bytes of the one result, for random arguments. Small floats make ties, and sums that are exact in any order.
std::string run(const Module& module) {
  setenv("OFFLOAD_CACHE_MB", "0", 1);
  const Device& cpu = Device::open("cpu");
  std::mt19937_64 random(module.parameters.size());
  std::vector<Array> arguments;
  for (const Layout& layout : module.parameters) {
    std::vector<uint64_t> words(layout.shape.bytes() / sizeof(uint64_t));
    const bool is_float = layout.shape.element == runtime::ElementType::kF64;
    for (uint64_t& word : words)
      word = is_float ? std::bit_cast<uint64_t>(static_cast<double>(random() % 4)) : random();
    arguments.push_back(Array::upload(cpu, layout, words.data()));
  }
  const std::vector<Array> results =
      Executable(cpu, module).run(std::vector<const Array*>{&arguments.front(), &arguments.back()});
  std::string bytes(results[0].shape().bytes(), '\0');
  results[0].download(bytes.data());
  return bytes;
}

TEST(PortableModule, ComputesTheSameWithoutWhatATpuRejects) {
  const std::string window = "size = [3], stride = [2], pad_low = [3], pad_high = [1], dilation = [1]";
  for (const std::string& program : {
           std::string("(%a: i64[3,5,2], %b: i64[5,4,2]) {%r = dot %a, %b"),
           "(%a: i64[9,4,2], %b: i64[3,2,6]) {%r = convolution %a, %b {" + window + ", groups = 2, reversed = true}",
           "(%a: f64[9,2], %b: f64[6,2]) {%r = window_scatter %a, %b {function = max, " + window + "}",
       }) {
    const ir::Graph graph = ir::parse(program + "\nyield %r}");
    const Module plain = lower(graph, Device::open("cpu"));
    const Module portable = lower_portably(graph);
    EXPECT_NE(portable.stablehlo, plain.stablehlo);
    EXPECT_EQ(run(portable), run(plain)) << program;
  }
}

}  // namespace
}  // namespace offload::backend
