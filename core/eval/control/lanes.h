// Loops whose iterations are independent, as one IR map.
//
// The body is evaluated once, for a run-time index. Its writes to earlier memory are collected, and applied to whole
// arrays afterwards. If the iterations prove to depend on each other, nothing has happened, and the caller runs an
// ordinary loop. So a rule that uses this can never be wrong about what a user's function does.
#pragma once

#include "core/eval/heap/lane_accesses.h"

namespace offload::eval {

// Has the effect of calling `function(i...)` for each index within `shape`, counted from 1, in column-major order; or
// returns false and has none.
bool run_in_lanes(Context& cx, const Value& function, const ir::Dims& shape);

// Calls `function(i)` for i from 1 to `count` in the same way, and stacks the tensors that `take` finds in the object
// that a call returns. Nothing if that cannot be done.
using TakeTensors = std::function<ir::Values(const Value&)>;
std::optional<ir::Values> collect_from_lanes(Context& cx, const Value& function, int64_t count,
                                             const TakeTensors& take);

// The types that those calls can return, if the calls are independent and the types are all plain data. Has no effect.
std::optional<Objects> types_in_lanes(Context& cx, const Value& function, const ir::Dims& shape);

}  // namespace offload::eval
