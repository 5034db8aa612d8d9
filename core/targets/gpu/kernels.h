// Writes a loop as the CUDA C++ of one kernel. XLA would launch a kernel for each few ops of each iteration.
//
// There are three ways to share a loop out among threads. Each function gives nothing if its way does not suit the
// loop. They assume what passes::legalize leaves.
#pragma once

#include <optional>
#include <string_view>

#include "core/ir/graph.h"

namespace offload::gpu {

// The kernel's first results are the loop's.
struct LoopKernel {
  ir::Kernel kernel;
  ir::Values operands;
  int64_t iterations = 0;  // the most that one launch takes, if it does not finish the loop
};

// A thread for each element, which stays in registers: for a loop whose elements never meet, such as an ensemble.
// `uses` counts the uses of each value.
std::optional<LoopKernel> write_lane_kernel(const ir::Graph& graph, const ir::Op& loop, const std::vector<int>& uses);

// A block for each tile of a grid, which stays in shared memory for several iterations: for a stencil. The kernel's
// first operands are the loop's.
std::optional<LoopKernel> write_tile_kernel(const ir::Graph& graph, const ir::Op& loop);

// One block for everything: for a loop that does too little in an iteration to fill a GPU.
std::optional<LoopKernel> write_block_kernel(const ir::Graph& graph, const ir::Op& loop);

// What each kernel's source needs before it. The function's name is kEntry.
std::string_view prelude();
constexpr std::string_view kEntry = "offload_loop";

}  // namespace offload::gpu
