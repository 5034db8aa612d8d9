// What the handlers of custom calls share.
#pragma once

#include <xla/ffi/api/ffi.h>

#include <functional>
#include <string_view>

#include "core/kernels/descriptor/descriptor.h"

namespace offload::kernels {

Workers workers_of(::xla::ffi::ThreadPool& pool);

// No exception may cross into XLA.
::xla::ffi::Error reporting_errors(std::string_view target, const std::function<void()>& run);

// Runs it so that a profile sees it.
void run_timed(const Descriptor& kernel, const Call& call, const Workers& workers);

}  // namespace offload::kernels
