// Collectives in the program that is being evaluated. Their next token is in a Ref that the host makes for each run.
// That makes the last token a result, so no pass drops one.
#pragma once

#include <functional>

#include "core/autodiff/order_collectives.h"
#include "core/eval/values/context.h"
#include "core/eval/values/objects.h"

namespace offload::eval {

// The primitive `collective!`.
Value call_collective(Context& cx, Arguments in);

// Calls `add` with where the program is among its collectives, or with null if it has none so far.
ir::Values in_sequence(Context& cx, const std::function<ir::Values(autodiff::Sequence*)>& add);

}  // namespace offload::eval
