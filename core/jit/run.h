// Running generated code.
#pragma once

#include "core/jit/abi.h"
#include "core/kernels/support/workers.h"

namespace offload::jit {

// Keeps subnormal numbers meanwhile, which XLA's threads otherwise flush. Throws what a kernel has thrown.
void run(Entry entry, void* const* buffers, const kernels::Workers& workers);

// The XLA_FFI_Handler of kTarget.
void* handler();

}  // namespace offload::jit
