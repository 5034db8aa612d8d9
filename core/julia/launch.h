// Running an executable on a call's arrays, wherever they are, and updating those that it writes.
#pragma once

#include <optional>
#include <vector>

#include "core/backend/executable.h"
#include "core/julia/device.h"
#include "core/julia/rebuild.h"
#include "core/signature/signature.h"

namespace offload::julia {

struct Runnable {
  const backend::Executable& executable;
  const signature::Signature& signature;
  // By parameter, the weights that a loaded program keeps on the device, and null for any other. It may be empty.
  std::span<const SharedArray> held = {};
};

// Calls a function that starts the program, and uses nothing of Julia's.
using Starter = std::function<void(const std::function<void()>&)>;

// Returns the results, less those that have become the contents of stand-ins. Throws a Mismatch if an array is on
// another device, or sharded otherwise, than the executable was compiled for.
// Returns nothing if the run gave up, and has left all arrays as they were.
std::optional<std::vector<backend::Array>> launch(const Runnable& program, const std::vector<Bound>& inputs,
                                                  Purpose purpose, const Starter& starter);

}  // namespace offload::julia
