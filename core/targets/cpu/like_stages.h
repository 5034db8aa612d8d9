// Stages that differ only in some numbers, as the steps of an unrolled loop do, share one function that takes those.
#pragma once

#include <cstdint>
#include <vector>

#include "core/ir/graph.h"

namespace offload::cpu {

// A hash that like ops share.
uint64_t sketch(const ir::Graph& graph, const ir::Op& op);

// What to generate a function from.
struct StageGraph {
  ir::Graph graph;
  std::vector<bool> is_expendable;  // by parameter
};

struct SharedStages {
  struct Use {
    size_t function = 0;
    std::vector<ir::Constant> tables;  // for its parameters after the stage's own
  };

  std::vector<StageGraph> functions;
  std::vector<Use> uses;  // by stage
};

SharedStages share_like_stages(std::vector<StageGraph> stages);

}  // namespace offload::cpu
