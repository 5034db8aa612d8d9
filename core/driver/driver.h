// The way from what the evaluator makes of a call, or what a file holds, to the StableHLO for one device.
#pragma once

#include "core/backend/lower.h"
#include "core/driver/placement.h"
#include "core/signature/signature.h"

namespace offload::driver {

// A graph, and how a call's objects meet it.
struct Computation {
  ir::Graph graph;
  signature::Signature signature;
};

struct Translation {
  Computation arrays;  // in array form. Calls are checked against this signature, and their results rebuilt by it
  backend::Module module;
};

// `structured` is from transforms::simplify_structure. `residents` is empty if the example had no array on a device.
Translation translate(const Computation& structured, const backend::Device& device, const backend::Options& options,
                      Residents residents = {});

// Still structured, and so for any device, but without the exceptions, marks and parameters that its array form proves
// needless. This is what gets saved.
Computation trimmed(Computation structured);

}  // namespace offload::driver
