// Machine code in this process, which the custom call finds by its source's fingerprint. Thread-safe.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "core/jit/abi.h"

namespace offload::jit {

// The code stays for as long as any of these does.
using Code = std::shared_ptr<const void>;

// Null unless it is loaded.
Code find_code(int64_t fingerprint);
Entry find_entry(int64_t fingerprint);

// Throws a std::runtime_error if the object file cannot be linked.
Code load_code(int64_t fingerprint, std::string_view object);

}  // namespace offload::jit
