// NVIDIA's run-time compiler, which needs no GPU. It is loaded when it is first needed. Thread-safe.
#pragma once

#include <filesystem>
#include <string>

namespace offload::backend::cuda {

// PTX for any GPU that CUDA 13 supports, in which each float operation is rounded by itself. The compiler is looked for
// in the toolkit's folder, and then among the system's libraries.
std::string compile_to_ptx(const std::filesystem::path& toolkit, const std::string& source);

}  // namespace offload::backend::cuda
