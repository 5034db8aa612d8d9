#pragma once

#include <span>
#include <string>

#include "core/jit/code.h"

namespace offload::backend {

// Loads the code of each source. What is neither in the process nor in the disk cache is compiled, on all cores.
jit::Code load_machine_code(std::span<const std::string> sources);

}  // namespace offload::backend
