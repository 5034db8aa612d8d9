#pragma once

#include <cstdint>
#include <string_view>

namespace offload::runtime {

// What the host does to drive a GPU through a program. A loop's body counts once.
struct Launches {
  int64_t kernels = 0;  // XLA's, those of libraries, and copies
  int64_t waits = 0;    // loops in which it fetches the condition after each iteration
};

// From an optimised program, as the bytes of an HloModuleProtoWithConfig.
Launches count_launches(std::string_view program);

}  // namespace offload::runtime
