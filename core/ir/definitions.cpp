#include "core/ir/definitions.h"

#include <algorithm>

namespace offload::ir {

std::set<Definitions::key_type> elementary_functions(const Graph& graph) {
  std::set<Definitions::key_type> found;
  for (size_t i = 0; i < graph.op_count(); ++i) {
    const Op& op = graph.op(static_cast<OpId>(i));
    const auto* kind = op.as<Elementwise>();
    if (!kind || !is_elementary(kind->function)) continue;
    found.emplace(kind->function, std::max(graph.type(op.result()).element, Element::kF32));
  }
  return found;
}

}  // namespace offload::ir
