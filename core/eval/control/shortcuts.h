// Differentiating past the shortcuts that a library takes at special values, as `pinv` does for a diagonal matrix.
//
// A shortcut gives the right value, but its derivative holds only among the special values. So a call into the library
// is first evaluated as its *general case*, in which each test for a special value fails if what it tests has a
// derivative. Where one of those tests would have held, or the general case throws, the call is evaluated again as it
// stands, and gives the value. That takes the general case's derivative if the two agree. If they do not, the test was
// a guard or the function jumps there, and the value keeps its own.
//
// src/derivatives/shortcuts.jl names the libraries and the tests. Agreement alone proves nothing in the user's code:
// the arms of `label == 1 ? -log(p) : -log(1 - p)` agree at p = 0.5, and neither is a shortcut for the other.
#pragma once

#include <functional>

#include "core/eval/values/context.h"
#include "core/eval/values/objects.h"

namespace offload::eval {

// `run` evaluates a call of `target` that is being differentiated. It may be called twice.
Value call_past_shortcuts(Context& cx, const Target& target, Arguments arguments, const std::function<Value()>& run);

// The answer of a test on `subjects`; or, in a general case, the opposite of `special` if they have a derivative.
Value pass_shortcut(Context& cx, const Value& answer, bool special, Arguments subjects);

// For a condition on which a loop ends. A shortcut may be what keeps the library from a loop that would never converge,
// so a general case that has passed one gives up here.
void give_up_if_endless(Context& cx, Condition test);

}  // namespace offload::eval
