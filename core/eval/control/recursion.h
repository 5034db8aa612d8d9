// Recursion whose depth depends on run-time data.
//
// A recursion is first followed like any other calls. If it goes deep under run-time branches, evaluation starts again
// and *rolls* it: the method is evaluated for ever more general arguments, results and heaps, as a loop's body is,
// with one op for each call of itself. call_stack.h then makes a loop of that.
//
// A frame cannot hold a Memory that has room, so a recursion that needs that makes its arrays in pools instead.
#pragma once

#include "core/eval/values/context.h"

namespace offload::eval {

// Calls a method, which may be in progress already. May throw Restart.
Value run_or_recur(Context& cx, const Target& target, CallStyle style, Values arguments);

}  // namespace offload::eval
