#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

namespace offload::runtime {

using Setting = std::variant<bool, int64_t, std::string>;
using Settings = std::map<std::string, Setting>;

struct CompileOptions {
  // Values for XLA's debug options, by the names that XLA_FLAGS takes. They win over the runtime's own settings. An
  // unknown name fails the compilation.
  Settings flags;
  // The ids of the chips to run on. For several, XLA partitions the program.
  std::vector<int64_t> chips = {0};
  // For each result of a partitioned program, whether XLA may shard it as it sees fit.
  std::vector<bool> free_results = {};
};

// As a CompileOptionsProto.
std::string serialize(const CompileOptions& options);

}  // namespace offload::runtime
