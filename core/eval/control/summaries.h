// Like calls are evaluated once. In a long evaluation, a method that keeps being called, and that changes nothing that
// it is given, is evaluated in *isolation*: for abstract arguments, on every path. That gives a *summary*, whose ops
// are copied for each call with like arguments.
#pragma once

#include "core/eval/values/context.h"

namespace offload::eval {

// Evaluates a method's code for the arguments, or applies a summary of that.
Value run_method(Context& cx, const Target& target, CallStyle style, Values arguments, CallHistory& history);

}  // namespace offload::eval
