#pragma once

#include <functional>
#include <map>
#include <vector>

#include "core/ir/definitions.h"

namespace offload::xla {

// How the time of some code is likely to divide among the user's lines, in any unit.
using Shares = std::map<ir::Place, double>;

struct Request {
  bool has_kernels = true;  // or else everything is left to XLA
  ir::Definitions definitions = {};
  std::vector<bool> is_donated = {};  // by parameter, if any is: whether the program may overwrite it
  bool generates_code = true;         // or else a CPU's pipeline stops short of that, for a look at the ops
  // Is told of each source that a CPU's pipeline generates: what from, and its sites.
  std::function<void(const ir::Graph&, const ir::Kernel&, const std::vector<Shares>&)> note_generated = {};
};

// The passes for one kind of device. Each half keeps a graph's parameters and results. Between the two, the driver
// drops those that have proved needless.
struct Pipeline {
  // From the structured form to array form; see transforms/pipeline/forms.h. This is where a target decides what
  // becomes of each loop and map.
  ir::Graph (*lower_structure)(ir::Graph, bool has_kernels);
  // From that to ops that `emit` takes.
  ir::Graph (*optimize)(ir::Graph, const Request&);
};

}  // namespace offload::xla
