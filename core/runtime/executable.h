#pragma once

#include <span>
#include <vector>

#include "core/runtime/buffer.h"
#include "core/runtime/handle.h"
#include "core/runtime/shape.h"

namespace offload::runtime {

// A compiled program, loaded on its client's device.
class Executable {
 public:
  const std::vector<Shape>& parameters() const { return parameters_; }
  const std::vector<Shape>& results() const { return results_; }

  // Runs the program to completion. No result shares memory with an argument. Thread-safe.
  std::vector<Buffer> run(std::span<const Buffer* const> arguments) const;

 private:
  friend class Client;

  Executable(Handle<PJRT_LoadedExecutable> handle, std::vector<Shape> parameters, bool on_host);

  void check_arguments(std::span<const Buffer* const> arguments) const;

  Handle<PJRT_LoadedExecutable> handle_;
  std::vector<Shape> parameters_;
  std::vector<Shape> results_;
};

}  // namespace offload::runtime
