#pragma once

#include <optional>

#include "core/ir/builder.h"

namespace offload::ir {

// A cheaper value equal to the op that the builder is about to add, whose type is `result`. Constants are on the right
// of commutative functions. No rewrite here changes a float, so none folds float arithmetic.
std::optional<ValueId> simplify(Builder& b, const Kind& kind, const Values& operands, const Type& result);

}  // namespace offload::ir
