#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>

namespace offload::runtime {

struct CompileOptions {
  using Flag = std::variant<bool, int64_t, std::string>;

  // Values for XLA's debug options, by the names that XLA_FLAGS takes. They win over the runtime's own settings. An
  // unknown name fails the compilation.
  std::map<std::string, Flag> flags;
};

// The CompileOptionsProto for a program on one device.
std::string serialize(const CompileOptions& options);

}  // namespace offload::runtime
