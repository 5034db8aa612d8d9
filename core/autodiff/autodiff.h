// Differentiation of a graph that is still being built. Derivatives are ordinary ops, added to the same builder, so
// they can be differentiated and batched in turn.
//
// Forward mode applies each op's tangent rule (forward.h). Reverse mode is forward mode followed by transposing the ops
// that are linear in the tangents (transpose.h), so it has no rules for the nonlinear ones.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/autodiff/obstacles.h"
#include "core/autodiff/order_collectives.h"
#include "core/ir/builder.h"

namespace offload::autodiff {

// Whether a derivative is going to be differentiated in turn. If so, more has to hold at kinks and at roots of zero.
enum class Use : uint8_t { kFinal, kDifferentiated };

// `inputs` are results of Variable ops, and all the values are floats. These two return a tangent for each output, and
// a cotangent for each input. They throw NoDerivative, as `checkpoint` does. A program with collectives has to give its
// `sequence`.
ir::Values push_forward(ir::Builder& b, const ir::Values& inputs, const ir::Values& tangents, const ir::Values& outputs,
                        Use use, Sequence* sequence = nullptr);
ir::Values pull_back(ir::Builder& b, const ir::Values& inputs, const ir::Values& outputs, const ir::Values& cotangents,
                     Use use, Sequence* sequence = nullptr);

// Closes the innermost region as the pullback of a CustomGradient. Where its cotangents are all zero, as in a branch
// that is not taken, it yields no NaNs.
ir::Values close_custom_gradient(ir::Builder& b, const ir::Values& ys, const ir::Values& xs, ir::Values yields);

// `value`, with the derivatives of `model`.
ir::ValueId differentiated_as(ir::Builder& b, ir::ValueId value, ir::ValueId model);

// The outputs again, but with a pullback that computes anew whatever it needs of the values from number `first` on.
ir::Values checkpoint(ir::Builder& b, size_t first, const ir::Values& outputs, Use use);

}  // namespace offload::autodiff
