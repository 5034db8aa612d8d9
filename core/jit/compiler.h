// LLVM's optimiser and code generator, for this machine's processor. Thread-safe.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace offload::jit {

// By LLVM's name for it, such as "avx2".
bool has_feature(std::string_view name);

// All that an object file depends on, besides its source.
std::string describe_compiler();

int64_t fingerprint(std::string_view source);
// What a source's entry is called in its object file.
std::string symbol_of(int64_t fingerprint);

// From LLVM's assembly to an object file. Throws a std::logic_error if the source is not valid.
std::string compile(std::string_view source);

// Readies LLVM for this processor, once.
void initialize_llvm();

}  // namespace offload::jit
