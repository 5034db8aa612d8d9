#pragma once

#include <span>
#include <vector>

#include "core/runtime/buffer.h"
#include "core/runtime/compilation.h"
#include "core/runtime/handle.h"
#include "core/runtime/types/shape.h"

namespace offload::runtime {

// The end of one run of a program.
class Completion {
 public:
  // Blocks until then, and throws if the run failed. Thread-safe.
  void await() const;

 private:
  friend class Executable;

  std::vector<Handle<PJRT_Event>> events_;  // one for each chip
};

// A compiled program, loaded on its chips. Lists of buffers have all of the first chip's, then the second's, and so on.
// Thread-safe.
class Executable {
 public:
  struct Launch {
    std::vector<Buffer> results;
    Completion completion;
  };

  const Compilation& compilation() const { return compilation_; }
  size_t chip_count() const { return chip_count_; }
  const std::vector<Shape>& parameters() const { return parameters_; }
  const std::vector<Shape>& results() const { return results_; }

  // Starts the program, and may return before it ends. An argument whose memory the program reuses for a result can
  // only be destroyed afterwards, unless its position is among `spared`. No other result shares memory with one.
  Launch launch(std::span<const Buffer* const> arguments, std::span<const int64_t> spared = {}, int id = 0) const;
  // The same, to the end.
  std::vector<Buffer> run(std::span<const Buffer* const> arguments) const;

 private:
  friend class Client;

  Executable(Handle<PJRT_LoadedExecutable> handle, std::vector<Shape> parameters);

  void check_arguments(std::span<const Buffer* const> arguments) const;

  Handle<PJRT_LoadedExecutable> handle_;
  Compilation compilation_;
  size_t chip_count_;
  std::vector<Shape> parameters_;
  std::vector<Shape> results_;
};

}  // namespace offload::runtime
