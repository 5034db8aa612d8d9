// Runs generated GPU kernels on the CPU, inside XLA's CPU executables.
#pragma once

#include <string>

#include "core/ir/ops.h"
#include "core/runtime/plugin.h"

namespace offload::gpu {

// For xla::Options::launcher. It compiles the kernel with the C++ compiler.
std::string emulated_launcher(runtime::Plugin& cpu, const ir::Kernel& kernel);

}  // namespace offload::gpu
