#pragma once

#include "core/eval/context.h"

namespace offload::eval {

// Describes how the call ends: what it returns under the current guard, what it throws otherwise, and what it leaves
// in the caller's objects. Appends to `results` the IR values that this needs.
Interface describe_outcome(Context& cx, const Value& returned, ir::Values& results);

}  // namespace offload::eval
