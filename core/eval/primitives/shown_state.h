// Text is made on the host when the program has ended, and a user's `show` may read globals that the program changes.
// Such a global is copied at each call that prints, and has those contents again while the host makes that call.
#pragma once

#include "core/eval/values/context.h"

namespace offload::eval {

// The cells of the inputs that a real object reaches.
std::vector<CellId> inputs_within(Context& cx, Object root);

// `call` is a function and a snapshot of its arguments, for the host to call later. This wraps it so that it sees the
// globals among Decisions::shown as they are now. Returns whether it may read any mutable global at all.
bool capture_shown_state(Context& cx, Values& call);

// At the end of an evaluation, adds to Decisions::shown the globals that proved to change. Refuses a `show` that itself
// changes something that the program uses.
void decide_shown_state(Context& cx);

}  // namespace offload::eval
