// The transpose of each op that has no body and can be linear.
#pragma once

#include <cstddef>

#include "core/autodiff/tangent_rules.h"
#include "core/ir/builder.h"

namespace offload::autodiff {

// An op that is being transposed, as its rule sees it.
class LinearOp {
 public:
  virtual ~LinearOp() = default;

  virtual const ir::Type& operand_type(size_t i) const = 0;
  // An operand that the op is not linear in. Asking for one is what makes the forward pass keep it.
  virtual ir::ValueId primal(size_t i) = 0;
  // Whether the result's cotangent may be all zeros because a branch was not taken.
  virtual bool is_conditional() const = 0;
};

// `so_far`, plus what the result's cotangent contributes to that of operand i. Adding here, and not afterwards, lets
// the transpose of a small load change only the elements that it read.
ir::ValueId accumulate(ir::Builder& b, const ir::Kind& kind, LinearOp& op, size_t i, ir::ValueId cotangent,
                       Tangent so_far);

// Whether any element is not zero, over the first `dims` dimensions.
ir::ValueId is_used(ir::Builder& b, ir::ValueId cotangent, int64_t dims);
// x, with zero for each infinity and NaN where `used`, which spans x's last dimensions, is false.
ir::ValueId hide_unused(ir::Builder& b, ir::ValueId x, ir::ValueId used);

}  // namespace offload::autodiff
