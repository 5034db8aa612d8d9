#include "core/driver/notes.h"

#include <algorithm>
#include <set>

#include "core/driver/compared_inputs.h"

namespace offload::driver {
namespace {

// Without the single iteration that may follow a raised loop.
std::set<ir::Place> places_of_loops(const ir::Graph& graph) {
  std::set<ir::Place> places;
  for (const ir::Op& loop : ir::find_ops<ir::While>(graph, graph.main)) {
    if (loop.as<ir::While>()->most_iterations != 1) places.insert(loop.place);
  }
  return places;
}

}  // namespace

std::vector<Note> notes_on(const Computation& structured, const Translation& translation) {
  using enum Note::Topic;
  const auto& [graph, signature] = translation.arrays;
  std::vector<Note> notes;
  for (size_t i = 0; i < signature.inputs.size(); ++i) {
    if (signature.inputs[i].is_specialized) notes.push_back({kSpecialized, {}, i});
  }
  for (const size_t input : compared_inputs(graph, signature)) notes.push_back({kCompared, {}, input});
  for (const ir::Op& map : ir::find_ops<ir::Map>(structured.graph, structured.graph.main))
    notes.push_back({kMap, map.place});
  const std::set<ir::Place> kept = places_of_loops(graph);
  for (const ir::Place& place : kept) {
    const auto is_among = [&](const std::vector<ir::Place>& places) { return std::ranges::count(places, place) > 0; };
    const backend::Module& module = translation.module;
    const bool is_parallel = !module.sources.empty() && !is_among(module.sequential);
    notes.push_back({is_among(module.generated) ? kGenerated : is_parallel ? kMap : kLoop, place});
  }
  for (const ir::Place& place : places_of_loops(structured.graph)) {
    if (!kept.contains(place)) notes.push_back({kMap, place});
  }
  for (const backend::KernelCall& call : translation.module.kernels)
    notes.push_back({kKernel, call.place, std::nullopt, call.target});
  return notes;
}

}  // namespace offload::driver
