// Calls, by Julia's own dispatch.
#pragma once

#include "core/eval/values/context.h"
#include "core/eval/values/objects.h"

namespace offload::eval {

// `arguments` starts with the function. Leaves the guard at the paths that return.
Value call(Context& cx, Values arguments, CallStyle style = {});

// Calls the method for the signature `declared`, as `invoke` does.
Value invoke(Context& cx, Values arguments, Object declared);

// The method for arguments that are not Choices, or null.
const Target* resolve(Context& cx, Arguments arguments, Object declared = nullptr);

// Runs a function of static arguments now, and has the program throw whatever it throws.
Value call_natively(Context& cx, Object function, Arguments arguments);

}  // namespace offload::eval
