// From a program's results back to Julia objects.
#pragma once

#include <vector>

#include "core/backend/array.h"
#include "core/julia/api.h"
#include "core/kernels/record/record.h"
#include "core/signature/signature.h"

namespace offload::julia {

// What a run is for. src/executable.jl has the same list.
enum class Purpose : uint8_t {
  kTrial,  // to see what it throws: the inputs stay as they are
  kCall,   // the result's arrays stay on the device if any input is within an OnDevice
  // Part of a function that Julia runs the rest of. The result's arrays stay on the device, as stand-ins that are in no
  // OnDevice, and the inputs may hold such. They are fetched before an object that Julia can reach gets hold of them.
  kSection,
};

// After `launch`, updates the fields that the call changes, calls `finish_effects`, and then returns its value or
// throws its exception as a Thrown.
Object rebuild(Roots& roots, const signature::Signature& signature, const std::vector<Bound>& inputs,
               std::vector<backend::Array> results, Purpose purpose, const std::function<void()>& finish_effects);

// Makes the call that a record stands for. If that is a question, returns the bytes of its answer.
std::string replay(Roots& roots, const signature::Signature& signature, const std::vector<Bound>& inputs,
                   const kernels::Record& record, Purpose purpose);

}  // namespace offload::julia
