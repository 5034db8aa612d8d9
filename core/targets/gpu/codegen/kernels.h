// Writes part of a graph as the CUDA C++ of one kernel, where XLA would launch many. Each function gives nothing if its
// way of sharing out the work does not suit. They assume what xla::legalize leaves.
#pragma once

#include <optional>
#include <set>
#include <string_view>

#include "core/ir/graph.h"

namespace offload::gpu {

// The first results of a loop's kernel are the loop's.
struct Outlined {
  ir::Kernel kernel;
  ir::Values operands;
  int64_t iterations = 0;  // the most that one launch takes, if it does not finish its loop
};

// A thread for each element, which stays in registers: for a loop whose elements never meet, such as an ensemble.
// `uses` counts the uses of each value.
std::optional<Outlined> write_lane_kernel(const ir::Graph& graph, const ir::Op& loop, const std::vector<int>& uses);

// A block for each tile of a grid, which stays in shared memory for several iterations: for a stencil. The kernel's
// first operands are the loop's.
std::optional<Outlined> write_tile_kernel(const ir::Graph& graph, const ir::Op& loop);

// One block for everything: for a loop that does too little in an iteration to fill a GPU.
std::optional<Outlined> write_block_kernel(const ir::Graph& graph, const ir::Op& loop);

// An array seen as [inner, length, outer]. A row is the elements that differ only in the second index.
struct Rows {
  int64_t inner = 1;
  int64_t length = 1;
  int64_t outer = 1;

  int64_t count() const { return inner * outer; }
  int64_t elements() const { return count() * length; }
  auto operator<=>(const Rows&) const = default;
};

// Whether rows like these fit in registers, and are read about as fast as a whole array.
bool suits_row_kernel(const Rows& rows);

// A team of threads for each row, which stays in registers: for a softmax or a normalisation. The reductions among the
// values `inside` fold rows, and each row's elements depend only on that row's reductions. The `results` have an
// element for each element or for each row.
std::optional<Outlined> write_row_kernel(const ir::Graph& graph, const Rows& rows, const std::set<ir::ValueId>& inside,
                                         const ir::Values& results);

// What each kernel's source needs before it. The function's name is kEntry.
std::string_view prelude();
constexpr std::string_view kEntry = "offload_kernel";

}  // namespace offload::gpu
