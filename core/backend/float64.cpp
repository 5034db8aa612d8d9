#include "core/backend/float64.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <unordered_set>

namespace offload::backend {
namespace {

using namespace ir;

bool is_float64(const Graph& graph, ValueId id) { return graph.type(id).element == Element::kF64; }

// Any op but those that only move their operands' elements, or change their width.
bool computes(const Graph& graph, const Op& op) {
  if (const auto* elementwise = op.as<Elementwise>()) return elementwise->function != Function::kSelect;
  if (op.as<Convert>())
    return !is_float(graph.type(op.result()).element) || !is_float(graph.type(op.operands[0]).element);
  return !op.is(Trait::kCopies | Trait::kHasBody);
}

void add_places(const Graph& graph, const Region& region, std::vector<Place>& places) {
  const auto is_wide = [&](ValueId id) { return is_float64(graph, id); };
  for (const OpId id : region.ops) {
    const Op& op = graph.op(id);
    if (!op.place.is_scratch && computes(graph, op) && std::ranges::any_of(concat(op.operands, op.results), is_wide)) {
      places.push_back(op.place);
    }
    add_places(graph, op.body, places);
  }
}

bool fits_float32(int64_t bits) {
  const auto value = std::bit_cast<double>(bits);
  return std::isnan(value) || static_cast<float>(value) == value;
}

// Whether a Float64 may be a mere copy of a parameter, or of a constant that Float32 cannot hold.
bool passes_digits_on(const Graph& graph, ValueId result) {
  std::unordered_set<ValueId> seen;
  for (Values pending = {result}; !pending.empty();) {
    const ValueId id = pending.back();
    pending.pop_back();
    if (!is_float64(graph, id) || !seen.insert(id).second) continue;
    if (std::ranges::count(graph.main.parameters, id) > 0) return true;
    const Op* op = graph.definition(id);
    if (!op || op->place.is_scratch) continue;
    if (op->as<Constant>() && !std::ranges::all_of(op->as<Constant>()->bits, fits_float32)) return true;
    pending = concat(std::move(pending), op->operands, op->body.yields);
  }
  return false;
}

}  // namespace

std::optional<Place> find_float64(const Graph& graph) {
  std::vector<Place> places;
  add_places(graph, graph.main, places);
  for (const ValueId result : graph.main.yields) {
    const Op* op = graph.definition(result);
    if (places.empty() && passes_digits_on(graph, result)) places.push_back(op ? op->place : Place{});
  }
  if (places.empty()) return std::nullopt;
  const auto known = std::ranges::find_if(places, [](Place place) { return static_cast<bool>(place); });
  return known == places.end() ? Place{} : *known;
}

void refuse_float64(Place place) {
  throw Unsupported(fmt::format("Float64 for a TPU{}", place ? fmt::format(", at {}:{}", *place.file, place.line) : ""),
                    "A TPU only imitates Float64, with Float32's range and fewer digits than Julia's. Use Float32, in "
                    "literals such as 0.5f0 too, or accept that by compiling with `precision = :emulated`.");
}

}  // namespace offload::backend
