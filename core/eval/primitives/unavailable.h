// A number that compiled code cannot have is refused only if the program proves to need it.
#pragma once

#include "core/eval/primitives/primitives.h"

namespace offload::eval {

// Primitives.unavailable
Value unavailable(Context& cx, std::string construct, std::string hint);

// Throws the refusal of the first that the graph's results depend on.
ir::Graph without_unavailable(const Context& cx, ir::Graph graph);

}  // namespace offload::eval
