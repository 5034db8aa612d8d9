#include "core/kernels/support/machine.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <sstream>
#include <string>
#include <thread>

#include "core/kernels/support/partition.h"

namespace offload::kernels {
namespace {

namespace fs = std::filesystem;

// For systems that do not report theirs; few current cores have less.
constexpr std::size_t kDefaultL2Bytes = std::size_t{512} << 10;

std::size_t affinity_cores() {
  cpu_set_t set;
  if (sched_getaffinity(0, sizeof(set), &set) != 0) {
    return std::max(1U, std::thread::hardware_concurrency());
  }
  return static_cast<std::size_t>(CPU_COUNT(&set));
}

// No quota is spelled "max" in version 2 and -1 in version 1.
std::optional<std::size_t> quota_of(const fs::path& group) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (std::ifstream unified(group / "cpu.max"); unified) {
    unified >> quota >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) {
    return std::nullopt;
  }
  return ceil_div(static_cast<std::size_t>(quota), static_cast<std::size_t>(period));
}

}  // namespace

std::size_t l2_cache_floats() {
  static const auto reported = sysconf(_SC_LEVEL2_CACHE_SIZE);
  return (reported > 0 ? static_cast<std::size_t>(reported) : kDefaultL2Bytes) / sizeof(float);
}

std::size_t usable_cores() {
  static const std::size_t cores =
      std::min(affinity_cores(), cgroup_core_limit("/proc/self/cgroup", "/sys/fs/cgroup").value_or(SIZE_MAX));
  return cores;
}

std::optional<std::size_t> cgroup_core_limit(const fs::path& membership, const fs::path& mount) {
  std::optional<std::size_t> limit;
  const auto tighten = [&](const fs::path& group) {
    if (const auto quota = quota_of(group)) {
      limit = std::min(*quota, limit.value_or(*quota));
    }
  };

  std::ifstream lines(membership);
  for (std::string line; std::getline(lines, line);) {
    // Each line is "id:controllers:path". Version 2 has a single hierarchy and lists no controllers.
    std::istringstream fields(line);
    std::string id;
    std::string controllers;
    std::string path;
    std::getline(std::getline(std::getline(fields, id, ':'), controllers, ':'), path);

    fs::path group = mount / controllers;
    tighten(group);
    for (const fs::path& step : fs::path(path).relative_path()) {
      tighten(group /= step);
    }
  }
  return limit;
}

}  // namespace offload::kernels
