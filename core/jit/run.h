// Running generated code.
#pragma once

#include "core/jit/abi.h"
#include "core/kernels/support/workers.h"

namespace offload::jit {

// Runs code that is loaded. Keeps subnormal numbers meanwhile, which XLA's threads otherwise flush. Throws what a
// kernel has thrown.
void run(int64_t fingerprint, void* const* buffers, const kernels::Workers& workers, bool is_interruptible = false);

// An interruptible run stops, and throws, if this is not zero. It must then stay so until the run has ended.
void watch(const std::atomic<int>& flag);

// The XLA_FFI_Handler of kTarget.
void* handler();

}  // namespace offload::jit
