#pragma once

#include <cstdint>
#include <string>

namespace offload::runtime {

// What PJRT calls a device: one GPU, one core or chip of a TPU, or the host's processors.
struct Chip {
  int64_t id = 0;
  std::string kind;      // such as "TPU v5 lite"
  int64_t memory = 0;    // in bytes, or 0 if the plugin does not say
  int64_t host = 0;      // in the plugin's own numbering
  bool is_local = true;  // whether it is this host's
};

constexpr double kGiB = 1 << 30;  // in bytes, for messages

}  // namespace offload::runtime
