// The meaning of the IR's scalar functions and conversions.
#pragma once

#include "core/ir/ops.h"
#include "core/ir/rules/tensor.h"

namespace offload::ir {

// The float that is nearest to `value`, with ties to even.
int64_t rounded(Element element, double value);

// `element` is that of the last operand.
Scalar apply(Function function, Element element, const std::vector<Scalar>& operands);

Scalar convert(const Convert& op, Element from, Scalar x);

// The same bits, as a tensor of another type.
Tensor reinterpret(const Tensor& x, const Type& type);

}  // namespace offload::ir
