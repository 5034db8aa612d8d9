// LLVM's C API. The library is loaded when it is first needed, so that a program for a GPU runs without it.
#pragma once

#include <llvm-c/Core.h>
#include <llvm-c/Error.h>

#include <memory>
#include <stdexcept>
#include <string>

#include "core/kernels/routines/library.h"

// The function of that name, which is looked up once.
#define OFFLOAD_LLVM(name)                                                          \
  ([] {                                                                             \
    static const auto kFunction = offload::jit::llvm().find<decltype(name)>(#name); \
    return kFunction;                                                               \
  }())

namespace offload::jit {

inline const kernels::Library& llvm() {
  static const kernels::Library kLlvm(OFFLOAD_LLVM_LIBRARY, "Offload needs it to run on a CPU.");
  return kLlvm;
}

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

template <class T>
Owned<T> own(T* object, void (*dispose)(T*)) {
  return {object, dispose};
}

inline std::string take_message(char* message) {
  const auto owned = own(message, OFFLOAD_LLVM(LLVMDisposeMessage));
  return message ? message : "";
}

inline void check(LLVMErrorRef error) {
  if (!error) return;
  const auto message = own(OFFLOAD_LLVM(LLVMGetErrorMessage)(error), OFFLOAD_LLVM(LLVMDisposeErrorMessage));
  throw std::runtime_error(std::string("LLVM: ") + message.get());
}

}  // namespace offload::jit
