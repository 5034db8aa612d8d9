#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>

namespace offload::ir {

// The line of the user's code that an op comes from. It means nothing to the op, and may be unknown.
struct Place {
  const std::string* file = nullptr;  // one for each name, which stays for the life of the process
  int32_t line = 0;
  // It is within one of Julia's own functions of narrow floats, where a Float64 only serves to round those well.
  bool is_scratch = false;

  static Place at(std::string_view file, int32_t line);

  explicit operator bool() const { return file != nullptr; }
  auto operator<=>(const Place& other) const { return std::tie(file, line) <=> std::tie(other.file, other.line); }
  bool operator==(const Place& other) const { return std::is_eq(*this <=> other); }
};

}  // namespace offload::ir
