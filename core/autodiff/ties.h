// Which way a derivative goes at a *kink*: a `max` or `min` whose operands tie, or an `abs` at zero.
//
// Kinks can cancel, as they do in max(z, 0) + log1p(exp(-abs(z))). Such a function gets its true derivative only if its
// kinks are all differentiated on the same side, or all get the mean of their two sides. So:
//
// 1. If the graph's comparisons of the same two values all put their tie on one side, the kink goes with them.
// 2. A `max` or `min` with a constant, which no other kink could cancel, goes to the constant. That is a rectifier, and
//    its derivative needs only its result. So does one under a root, which is there to keep out the infinite slope.
// 3. Any other kink gets the mean.
#pragma once

#include <optional>
#include <unordered_map>

#include "core/autodiff/dependence.h"
#include "core/ir/builder.h"
#include "core/ir/rewriter.h"

namespace offload::autodiff {

// abs(x) counts as max(x, -x).
struct Tie {
  enum class Rule : uint8_t { kCompared, kRectifier, kMean };

  Rule rule = Rule::kMean;
  // Whether the first operand gets the derivative. For a mean, whether it does on the upper of the two sides.
  bool first_wins = false;
  std::optional<ir::ValueId> unless_negative;  // the other operand gets it where this has its sign bit set

  // Where the first operand wins, as an i1 that is a scalar or has that shape. Nothing for a mean.
  std::optional<ir::ValueId> emit(ir::Builder& b, const ir::Copier& copier, const ir::Dims& shape) const;
};

using Ties = std::unordered_map<ir::ValueId, Tie>;

// By result, the kinks on the way from the first `inputs` parameters to the results. Assumes no maps.
Ties find_ties(const ir::Graph& graph, size_t inputs);

// The same function, but with each mean replaced by one of its sides. A second derivative is the mean of those of the
// two graphs: it has the square of the slope of `abs`, which is one on both sides although the mean slope is zero.
ir::Graph take_side(const ir::Graph& graph, const Ties& ties, bool is_upper);

}  // namespace offload::autodiff
