// Which of a region's ops are generated code, and which are left to XLA.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "core/ir/graph.h"
#include "core/targets/cpu/arrays/padding_analysis.h"

namespace offload::cpu {

// One op for XLA, or a run of ops for one generated function.
struct Stage {
  std::vector<ir::OpId> ops;
  bool is_generated = false;
  std::set<ir::ValueId> inputs = {};
  std::set<ir::ValueId> results = {};  // that later stages use
  // Further results: scalars that only generated stages use. They share one buffer, since XLA's time grows with the
  // square of the number of buffers.
  ir::Values packed = {};
  // The results of which later stages need only part. The counts are its own or among its inputs.
  std::map<ir::ValueId, Limits> limits = {};
};

// An op that costs nothing until its elements are read. Each generated stage that reads them has a copy of it.
bool is_free(const ir::Graph& graph, const ir::Op& op);

// XLA gets the kernels outside loops, convolutions, and the loops and branches around those. The last
// stage has no ops, and stands for the region's yields.
std::vector<Stage> cut_into_stages(const ir::Graph& graph, const ir::Region& region, const PaddingAnalysis& padding);

}  // namespace offload::cpu
