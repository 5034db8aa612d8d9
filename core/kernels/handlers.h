// The kernels as XLA custom calls.
#pragma once

#include <span>
#include <string_view>

namespace offload::kernels {

// An option of any call: how many of its last operands are there only so that XLA waits for them.
inline constexpr std::string_view kAwaitedOperands = "awaited";

struct Handler {
  std::string_view name;  // the custom call's target
  void* function;         // an XLA_FFI_Handler, for the platform "Host"
};

std::span<const Handler> handlers();

}  // namespace offload::kernels
