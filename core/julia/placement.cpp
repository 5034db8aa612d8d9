#include "core/julia/placement.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "core/julia/bind.h"

namespace offload::julia {
namespace {

using eval::Mutable;
using eval::Recipe;

// The result that holds exactly the elements of a new Array.
std::optional<size_t> elements_result(const eval::Interface& interface, const Mutable& array) {
  if (!jl_is_array_type(raw(array.type)) || array.slots.size() != 2) return std::nullopt;
  const Recipe& ref = array.slots[0].second;
  if (ref.kind != Recipe::Kind::kMemoryRef || ref.parts[1].kind != Recipe::Kind::kMutable) return std::nullopt;
  const Mutable& memory = interface.mutables[ref.parts[1].index];
  if (memory.input || !memory.is_whole || memory.data.size() != 1 || memory.length == 0) return std::nullopt;
  return memory.data[0].result;
}

}  // namespace

Residents find_residents(Roots& roots, const eval::Interface& interface, std::span<const Object> call) {
  const std::vector<Bound> inputs = find_inputs(roots, interface, call);
  Residents residents(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].object && interface.inputs[i].check == eval::Input::Check::kStorage) {
      residents[i] = find_array(elements_of(inputs[i].object).data);
    }
  }
  return residents;
}

const backend::Device* common_device(const eval::Interface& interface, const Residents& residents) {
  std::optional<size_t> first;
  for (size_t i = 0; i < residents.size(); ++i) {
    if (!residents[i]) continue;
    first = first.value_or(i);
    if (residents[i]->device() == residents[*first]->device()) continue;
    throw std::invalid_argument(fmt::format("{} is on {} and {} is on {}: bring them together with to_device",
                                            interface.inputs[*first].path, residents[*first]->device().name(),
                                            interface.inputs[i].path, residents[i]->device().name()));
  }
  return first ? &residents[*first]->device() : nullptr;
}

backend::Boundary plan_boundary(const ir::Graph& graph, const eval::Interface& interface, const Residents& residents,
                                const backend::Device& device) {
  const bool is_partitioned = device.chips().size() > 1;
  const auto port_of = [&](size_t input) -> backend::Port {
    if (!is_partitioned || !residents[input] || residents[input]->device() != device) return {};
    return {residents[input]->shape().dims, residents[input]->layout().sharding};
  };
  backend::Boundary boundary{{}, std::vector<backend::Port>(graph.main.yields.size())};
  for (const size_t input : interface.parameters) boundary.parameters.push_back(port_of(input));

  for (const Mutable& object : interface.mutables) {
    if (object.input && residents[*object.input] && !object.data.empty()) {
      const size_t result = object.data[0].result;
      boundary.results[result] = port_of(*object.input);
      const auto parameter =
          static_cast<size_t>(std::ranges::find(interface.parameters, *object.input) - interface.parameters.begin());
      if (parameter < boundary.parameters.size()) boundary.parameters[parameter].reused_by = result;
    } else if (const std::optional<size_t> result = elements_result(interface, object); result && is_partitioned) {
      boundary.results[*result].dims =
          dims_of(object.slots[1].second.object, graph.type(graph.main.yields[*result]).count());
    }
  }
  return boundary;
}

std::vector<int64_t> dims_of(Object size, int64_t scalars) {
  const std::span extents(reinterpret_cast<const int64_t*>(size), static_cast<size_t>(jl_nfields(raw(size))));
  std::vector<int64_t> dims(extents.rbegin(), extents.rend());
  if (const int64_t each = scalars / ir::product(extents); each > 1) dims.push_back(each);
  return dims;
}

}  // namespace offload::julia
