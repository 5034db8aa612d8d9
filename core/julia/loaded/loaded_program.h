// A saved program in a Julia process.
#pragma once

#include <filesystem>
#include <optional>

#include "core/julia/loaded/node_signature.h"
#include "core/julia/run.h"

namespace offload::julia {

class LoadedProgram {
 public:
  explicit LoadedProgram(const std::filesystem::path& path) : file_(saved::read_program(path)) {}

  saved::Program& file() { return file_; }

  // Compiles it, and sends its weights and constants. Its owner must keep alive what `roots` does.
  void start(Roots& roots, const Resolved& resolved, saved::Contents held, const backend::Device& device);

  // As julia::run. `call` is anything, the keywords in the order of the file, and the arguments.
  Object run(Roots& roots, std::span<const Object> call) const;

 private:
  saved::Program file_;
  saved::Contents held_;
  signature::Signature signature_;
  std::vector<Pattern> patterns_;
  std::optional<backend::Executable> executable_;
  std::vector<SharedArray> resident_;  // by parameter
};

}  // namespace offload::julia
