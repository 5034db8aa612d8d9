#pragma once

#include <vector>

#include "core/ir/definitions.h"
#include "core/jit/processor.h"
#include "core/targets/xla/pipeline.h"

namespace offload::cpu {

struct Generated {
  // Its first results are the graph's, though one that overwrites an operand has that one's shape. The rest are
  // scratch.
  ir::Kernel kernel;
  std::vector<xla::Shares> sites;  // see jit::Runtime
};

// LLVM's assembly for a graph in loop form. An elementary function is its definition, which is in loop form too, or
// else the C library's. The code may write to a parameter that `is_expendable`.
Generated generate(const ir::Graph& graph, const std::vector<bool>& is_expendable, const ir::Definitions& definitions,
                   const jit::Processor& processor);

}  // namespace offload::cpu
