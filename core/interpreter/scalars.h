// The meaning of the IR's scalar functions and conversions.
#pragma once

#include "core/interpreter/tensor.h"
#include "core/ir/ops.h"

namespace offload::interpreter {

// The float that is nearest to `value`, with ties to even.
int64_t rounded(ir::Element element, double value);

// `element` is that of the last operand.
Scalar apply(ir::Function function, ir::Element element, const std::vector<Scalar>& operands);

Scalar convert(const ir::Convert& op, ir::Element from, Scalar x);

}  // namespace offload::interpreter
