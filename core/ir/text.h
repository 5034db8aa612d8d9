// The IR as text, for tests and debugging:
//
//   (%0: f32[3,4], %1: f32[4,2]) {
//     %2 = dot %0, %1 : f32[3,2]
//     %3 = constant {type = f32, bits = [0]} : f32
//     %4 = broadcast %3 {shape = [3,2], dims = []} : f32[3,2]
//     %5 = max %2, %4 : f32[3,2]
//     yield %5
//   }
//
// An empty string is `_`. A body follows its op's attributes, and is written like the whole graph. The parser takes any
// names for values, comments from `#` to the end of the line, and ops without their result types.
#pragma once

#include <string>
#include <string_view>

#include "core/ir/graph.h"

namespace offload::ir {

std::string print(const Graph& graph);

// A verified graph, or an Error that gives the line and what was expected there.
Graph parse(std::string_view text);

// Whether an attribute is a flag that is written only if it is set. Such a one comes after all the others.
inline bool is_optional(std::string_view attribute) { return attribute == "independent"; }

}  // namespace offload::ir
