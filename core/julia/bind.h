// The guards: finding a call's inputs, and testing all that the program assumes of them.
#pragma once

#include <string>
#include <vector>

#include "core/eval/values/interface.h"
#include "core/julia/api.h"

namespace offload::julia {

// Thrown when a program does not apply to a call.
struct Mismatch {
  std::string reason;
};

struct Bound {
  Object object = nullptr;   // for an Array's storage, the Array
  bool is_resident = false;  // it is within an OnDevice
  bool is_wrapped = false;   // it is all that one holds
};

// One for each of the interface's inputs. `call` is the function, its keywords and its arguments.
std::vector<Bound> bind_inputs(Roots& roots, const eval::Interface& interface, std::span<const Object> call);
// The same for the call that the interface was made from, with no tests and no side effects: what a function makes for
// each call is left null.
std::vector<Bound> find_inputs(Roots& roots, const eval::Interface& interface, std::span<const Object> call);

}  // namespace offload::julia
