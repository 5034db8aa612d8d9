// Plain StableHLO for other programs to run.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "core/saved/program.h"

namespace offload::saved {

// A module whose `main` takes the ports that are read and gives the outputs, with their own types and sizes and
// NumPy's indices. Its first lines name them. Throws an Error if the outputs' layout depends on the data.
std::string export_stablehlo(const Program& program);

// Writes that, and any weights that the program holds to the same path with .safetensors added, which it returns.
std::optional<std::filesystem::path> write_export(const Program& program, const std::filesystem::path& path);

}  // namespace offload::saved
