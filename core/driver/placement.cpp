#include "core/driver/placement.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "core/driver/in_place.h"

namespace offload::driver {
namespace {

using signature::Mutable;
using signature::Recipe;

// The result that holds exactly the elements of a new Array.
std::optional<size_t> elements_result(const signature::Signature& signature, const Mutable& array) {
  if (!array.dims || array.slots.size() != 2) return std::nullopt;
  const Recipe& ref = array.slots[0].second;
  if (ref.kind != Recipe::Kind::kMemoryRef || ref.parts[1].kind != Recipe::Kind::kMutable) return std::nullopt;
  const Mutable& memory = signature.mutables[ref.parts[1].index];
  if (memory.input || !memory.is_whole || memory.data.size() != 1 || memory.length == 0) return std::nullopt;
  return memory.data[0].result;
}

}  // namespace

const backend::Device* common_device(const signature::Signature& signature, const Residents& residents) {
  std::optional<size_t> first;
  for (size_t i = 0; i < residents.size(); ++i) {
    if (!residents[i]) continue;
    first = first.value_or(i);
    if (residents[i]->device() == residents[*first]->device()) continue;
    throw std::invalid_argument(fmt::format("{} is on {} and {} is on {}: bring them together with to_device",
                                            signature.inputs[*first].path, residents[*first]->device().name(),
                                            signature.inputs[i].path, residents[i]->device().name()));
  }
  return first ? &residents[*first]->device() : nullptr;
}

backend::Boundary plan_boundary(const ir::Graph& graph, const signature::Signature& signature,
                                const Residents& residents, const backend::Device& device, bool may_lend) {
  const bool is_partitioned = device.chips().size() > 1;
  const auto port_of = [&](size_t input) -> backend::Port {
    if (!is_partitioned || !residents[input] || residents[input]->device() != device) return {};
    return {residents[input]->shape().dims, residents[input]->layout().sharding};
  };
  backend::Boundary boundary{{}, std::vector<backend::Port>(graph.main.yields.size())};
  for (const size_t input : signature.parameters) boundary.parameters.push_back(port_of(input));

  for (const Mutable& object : signature.mutables) {
    const bool is_resident = object.input && residents[*object.input] && !object.data.empty();
    if (is_resident || (may_lend && may_update_in_place(graph, signature, object))) {
      const size_t result = object.data[0].result;
      boundary.results[result] = port_of(*object.input);
      const auto parameter =
          static_cast<size_t>(std::ranges::find(signature.parameters, *object.input) - signature.parameters.begin());
      if (parameter < boundary.parameters.size()) boundary.parameters[parameter].reused_by = result;
    } else if (const std::optional<size_t> result = elements_result(signature, object); result && is_partitioned) {
      boundary.results[*result].dims = dims_of(*object.dims, graph.type(graph.main.yields[*result]).count());
    }
  }
  return boundary;
}

std::vector<int64_t> dims_of(std::span<const int64_t> size, int64_t scalars) {
  std::vector<int64_t> dims(size.rbegin(), size.rend());
  if (const int64_t each = scalars / ir::product(size); each > 1) dims.push_back(each);
  return dims;
}

}  // namespace offload::driver
