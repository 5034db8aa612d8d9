#include "core/kernels/support/machine.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>
#include <string>
#include <thread>

namespace offload::kernels {
namespace {

class CgroupTest : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(root_); }

  void write(const std::string& file, const std::string& contents) const {
    std::filesystem::create_directories((root_ / file).parent_path());
    std::ofstream(root_ / file) << contents;
  }

  [[nodiscard]] std::optional<std::size_t> limit() const { return cgroup_core_limit(root_ / "membership", root_); }

 private:
  std::filesystem::path root_ = testing::TempDir() + "offload_cgroup_" + std::to_string(getpid());
};

TEST_F(CgroupTest, MissingFilesMeanNoLimit) { EXPECT_EQ(limit(), std::nullopt); }

TEST_F(CgroupTest, Version2TakesTheTightestAncestorAndRoundsUp) {
  write("membership", "0::/outer/inner\n");
  write("outer/inner/cpu.max", "max 100000\n");
  EXPECT_EQ(limit(), std::nullopt);
  write("cpu.max", "800000 100000\n");
  write("outer/cpu.max", "250000 100000\n");
  EXPECT_EQ(limit(), 3U);
}

TEST_F(CgroupTest, Version1FindsTheQuotaOfAContainerAtTheRoot) {
  write("membership", "4:memory:/docker/a\n2:cpu,cpuacct:/docker/a\n");
  write("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  write("cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(limit(), std::nullopt);
  write("cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(limit(), 1U);
}

TEST(MachineTest, UsableCoresExist) {
  EXPECT_GE(usable_cores(), 1U);
  EXPECT_LE(usable_cores(), std::thread::hardware_concurrency());
}

}  // namespace
}  // namespace offload::kernels
