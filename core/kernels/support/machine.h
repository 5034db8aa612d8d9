// Facts about the machine that blocking and threading depend on.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>

namespace offload::kernels {

inline constexpr std::size_t kCacheLineBytes = 64;
inline constexpr std::size_t kCacheLineFloats = kCacheLineBytes / sizeof(float);

// How many floats one core's level 2 cache holds.
std::size_t l2_cache_floats();

// How many threads the process can run at once, given its CPU affinity and its cgroup quota at the first call.
std::size_t usable_cores();

// The tightest CPU quota, rounded up to whole cores, of the cgroups that `membership` (in the format of
// /proc/self/cgroup) names under `mount`, and of their ancestors. Understands versions 1 and 2.
std::optional<std::size_t> cgroup_core_limit(const std::filesystem::path& membership,
                                             const std::filesystem::path& mount);

}  // namespace offload::kernels
