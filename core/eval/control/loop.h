// Loops. A short one is unrolled; any other becomes an IR loop, so compile time does not grow with the trip count.
#pragma once

#include <vector>

#include "core/eval/control/frame.h"

namespace offload::eval {

// Runs the loop whose header `entry` is at, and returns the states that leave it.
std::vector<State> run_loop(Context& cx, Frame& frame, State entry);

}  // namespace offload::eval
