#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace offload::ir {

// The line of the user's code that an op comes from. It means nothing to the op, and may be unknown.
struct Place {
  const std::string* file = nullptr;  // one for each name, which stays for the life of the process
  int32_t line = 0;

  static Place at(std::string_view file, int32_t line);

  explicit operator bool() const { return file != nullptr; }
  auto operator<=>(const Place&) const = default;
};

}  // namespace offload::ir
