// A saved program on a device, for the callers that give and take tensors.
#pragma once

#include <vector>

#include "core/backend/executable.h"
#include "core/saved/inputs.h"
#include "core/saved/state.h"

namespace offload::saved {

// From the IR, or from the portable StableHLO if the IR is of another version.
backend::Module lower(const Program& program, const backend::Device& device);

// What one run leaves on the device.
class Results {
 public:
  Results(Contents inputs, std::vector<backend::Array> arrays)
      : inputs_(std::move(inputs)), arrays_(std::move(arrays)), fetched_(arrays_.size()) {}

  // Throws an Error for an input that was not given.
  Bytes fetch(const Source& source);

  // It refers to this object.
  State state(const Program& program) {
    return {program, [this](const Source& source) { return fetch(source); }};
  }

 private:
  const Bytes& input(size_t index) const;

  Contents inputs_;
  std::vector<backend::Array> arrays_;
  std::vector<std::optional<Bytes>> fetched_;
};

// The Program must outlive it.
class Runner {
 public:
  Runner(const Program& program, const backend::Device& device) : Runner(program, device, lower(program, device)) {}
  Runner(const Program& program, const backend::Device& device, const backend::Module& lowered);

  const backend::Executable& executable() const { return executable_; }

  // Sends inputs to the device for all later runs, in place of any that it kept before.
  void keep(Contents contents);
  // With the inputs that it keeps, and `others`. It may return before the device is done. Thread-safe.
  Results run(Contents others = {}) const;

 private:
  backend::Array send(size_t parameter, const Bytes& input) const;

  const Program& program_;
  backend::Executable executable_;
  Contents kept_;
  std::vector<std::optional<backend::Array>> resident_;  // by parameter
};

}  // namespace offload::saved
