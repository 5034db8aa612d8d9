#include "core/driver/in_place.h"

#include <algorithm>

namespace offload::driver {
namespace {

using signature::Footprint, signature::Mutable, signature::Signature;

// Copying a smaller array costs less than lending it.
constexpr int64_t kLeastBits = int64_t{4096} * 8;

// What a vector was before the stores that made it.
ir::ValueId origin(const ir::Graph& graph, ir::ValueId vector) {
  while (const ir::Op* op = graph.definition(vector = unshaped(graph, vector))) {
    const std::vector<ir::State> states = states_of(*op);
    const auto state = std::ranges::find(states, vector, &ir::State::result);
    if (state != states.end() && origin(graph, state->next) == state->parameter) {
      vector = state->first;
    } else if (op->as<ir::Store>() || op->as<ir::Scatter>()) {
      vector = op->operands[0];
    } else {
      break;
    }
  }
  return vector;
}

}  // namespace

bool is_only_stored_to(const ir::Graph& graph, const Signature& signature, const Mutable& array) {
  const auto parameter = std::ranges::find(signature.parameters, array.input);
  return parameter != signature.parameters.end() &&
         origin(graph, graph.main.yields[array.data[0].result]) ==
             graph.main.parameters[static_cast<size_t>(parameter - signature.parameters.begin())];
}

bool may_update_in_place(const ir::Graph& graph, const Signature& signature, const Mutable& array) {
  if (!array.input || array.data.size() != 1 || !array.footprint.is_padding.empty()) return false;
  const ir::Type& type = graph.type(graph.main.yields[array.data[0].result]);
  if (type.count() * std::max(width(type.element), 8) <= kLeastBits) return false;
  return array.footprint.kind == Footprint::Kind::kAll ||
         (array.footprint.kind == Footprint::Kind::kChangedScalars && is_only_stored_to(graph, signature, array));
}

void add_destinations(ir::Graph& graph, Signature& signature) {
  for (const Mutable& array : signature.mutables) {
    if (!may_update_in_place(graph, signature, array) || std::ranges::count(signature.parameters, array.input) > 0)
      continue;
    signature.parameters.push_back(*array.input);
    graph.main.parameters.push_back(graph.create_parameter(graph.type(graph.main.yields[array.data[0].result])));
  }
}

}  // namespace offload::driver
