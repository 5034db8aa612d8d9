#pragma once

#include "core/eval/values/context.h"

namespace offload::eval {

// Describes how the call ends: what it returns under the current guard, what it throws otherwise, and what it leaves
// in the caller's objects. Appends to `results` the IR values that this needs.
Signature describe_outcome(Context& cx, const Value& returned, ir::Values& results);

// `call` is a deferred Struct. Adds the values that its recipes need to `operands`.
Effect describe_effect(Context& cx, const Value& call, ir::Values& operands);

}  // namespace offload::eval
