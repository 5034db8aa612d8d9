#pragma once

#include <cstdint>

#include "core/signature/varying.h"

namespace offload::eval {

// What is asked of an evaluation, besides the call.
struct Request {
  signature::Varying varying = {};
  int64_t least_room = 0;   // which an earlier program has shown to be needed; see heap/room.h
  bool has_float64 = true;  // see src/primitives.jl
};

}  // namespace offload::eval
