// The derivative of each op that has no body, stated once. A rule is linear in the tangents, and uses only ops that
// transpose_rules.h can transpose.
#pragma once

#include <optional>
#include <vector>

#include "core/ir/builder.h"

namespace offload::autodiff {

// Nothing stands for zero.
using Tangent = std::optional<ir::ValueId>;

struct Primal {
  ir::Values operands;
  ir::ValueId result{};
  // Of a kink, where a tie goes to the first operand. Without it, a tie gets the mean of both; see ties.h.
  std::optional<ir::ValueId> first_wins;
};

// The result is a float, and some operand has a tangent.
Tangent tangent_of(ir::Builder& b, const ir::Kind& kind, const Primal& primal, const std::vector<Tangent>& tangents);

Tangent sum(ir::Builder& b, Tangent x, Tangent y);

// The dimensions below `rank` that are not among the increasing `dims`.
ir::Dims other_dims(const ir::Dims& dims, int64_t rank);

}  // namespace offload::autodiff
