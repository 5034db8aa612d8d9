// The meaning of each op that has no body, written as directly as ops.h states it.
#pragma once

#include "core/interpreter/tensor.h"
#include "core/ir/ops.h"

namespace offload::interpreter {

// Nothing for a kernel, whose meaning the IR does not know.
std::optional<Tensor> evaluate(const ir::Kind& kind, const Tensors& operands, const ir::Type& result);

}  // namespace offload::interpreter
