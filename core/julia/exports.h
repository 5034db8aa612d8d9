// What the C functions that the package calls have in common. Each takes a Vector{Any} for its roots first, and returns
// a Julia value, which is a Failure if the package is to throw: no exception may cross between the two languages.
#pragma once

#include <span>

#include "core/julia/api.h"
#include "core/julia/shutdown.h"

// Their names start with offload_julia_, so that none is also one of offload.h.
#define OFFLOAD_EXPORT extern "C" __attribute__((visibility("default")))

namespace offload::julia {

inline Object nothing() { return handle(jl_nothing); }
inline Object boolean(bool truth) { return handle(truth ? jl_true : jl_false); }

// Of a Vector{Any}.
inline std::span<const Object> items(Object vector) { return {jl_array_data(vector, Object), jl_array_nrows(vector)}; }

// The C++ exception that is being handled, as a Failure.
Object current_failure(Roots& roots) noexcept;

// For a finalizer.
template <class T>
void free_unless_exiting(T* object) {
  const Visit visit;
  if (!is_exiting()) delete object;
}

Object guarded(Object vector, const auto& body) noexcept {
  const Visit visit;
  Roots roots(vector);
  try {
    return body(roots);
  } catch (...) {
    return current_failure(roots);
  }
}

}  // namespace offload::julia
