// LLVM's C API behind owning types.
#pragma once

#include <llvm-c/Core.h>
#include <llvm-c/Error.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>

namespace offload::jit {

template <auto kDispose>
struct Disposer {
  void operator()(auto* object) const { kDispose(object); }
};

template <class Ref, auto kDispose>
using Owned = std::unique_ptr<std::remove_pointer_t<Ref>, Disposer<kDispose>>;

inline std::string take_message(char* message) {
  const Owned<char*, LLVMDisposeMessage> owned(message);
  return message ? message : "";
}

inline void check(LLVMErrorRef error) {
  if (!error) return;
  const Owned<char*, LLVMDisposeErrorMessage> message(LLVMGetErrorMessage(error));
  throw std::runtime_error(std::string("LLVM: ") + message.get());
}

}  // namespace offload::jit
