// Running an executable on a call's arrays, wherever they are, and updating those that it writes.
#pragma once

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

struct Launched {
  std::vector<backend::Array> results;  // less those that have become the contents of stand-ins
  Object gave_up = nullptr;             // its GaveUp, if the run gave up and has left all arrays as they were
};

// Throws a Mismatch if an array is on another device, or sharded otherwise, than the executable was compiled for.
Launched launch(const Runnable& program, const std::vector<Bound>& inputs, Purpose purpose, const Starter& starter);

}  // namespace offload::julia
