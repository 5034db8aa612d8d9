#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/ir/graph.h"
#include "core/targets/xla/precision.h"

namespace offload::xla {

// What XLA is told about a parameter or a result of the program.
struct Annotation {
  // For each dimension in XLA's order, the axes of the mesh that it is cut along.
  std::optional<std::vector<std::vector<size_t>>> sharding = {};
  std::optional<size_t> reused_by = {};  // the result that takes over a parameter's memory
};

struct Options {
  Precision precision = Precision::kFull;
  // Whether ops refer to their places, which are then listed after the module, from a line that starts with `#`.
  bool has_places = false;
  // Whether to state the count of each loop that has a fixed one. An accelerator's host then starts its iterations
  // without waiting for the flag.
  bool counts_loops = false;
  // Whether to transpose the operands of each convolution for Eigen. XLA's CPU compiler does that itself only outside
  // loops and branches, and within them is ten times as slow.
  bool puts_channels_last = false;
  // The target and the configuration of the custom call that runs a generated kernel, as attributes.
  std::function<std::string(const ir::Kernel&)> launcher = {};
  // The sizes of the axes of the grid of chips, if there are several chips.
  std::vector<int64_t> mesh = {};
  // Each is empty, or has all of them.
  std::vector<Annotation> parameters = {};
  std::vector<Annotation> results = {};
};

// The graph as the text of a StableHLO module. Assumes that a target's `optimize` has run.
std::string emit(const ir::Graph& graph, const Options& options = {});

}  // namespace offload::xla
