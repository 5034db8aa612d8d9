#include "core/eval/prune.h"

#include <functional>
#include <utility>

namespace offload::eval {
namespace {

using Kind = Recipe::Kind;
using Visit = std::function<void(size_t& index)>;

// Visits each mention of a result, and of a mutable object.
struct Mentions {
  Visit result;
  Visit object;

  void in(Recipe& recipe) const {
    if (recipe.kind == Kind::kScalar || recipe.kind == Kind::kChoice) result(recipe.index);
    if (recipe.kind == Kind::kMutable) object(recipe.index);
    for (Recipe& part : recipe.parts) in(part);
  }

  void in(Mutable& holder) const {
    for (auto& [position, recipe] : holder.slots) in(recipe);
    for (Mutable::Data& data : holder.data) result(data.result);
    if (holder.tags) result(*holder.tags);
    for (size_t& list : holder.footprint.results) result(list);
    for (size_t& patch : holder.footprint.patches) result(patch);
  }

  void in(Interface& interface) const {
    in(interface.outcome);
    for (Mutable& holder : interface.mutables) in(holder);
  }
};

void settle_choices(const ir::Graph& graph, Recipe& recipe) {
  for (Recipe& part : recipe.parts) settle_choices(graph, part);
  if (recipe.kind != Kind::kChoice) return;
  if (const auto number = graph.splat(graph.main.yields[recipe.index])) {
    Recipe chosen = std::move(recipe.parts.at(static_cast<size_t>(*number)));
    recipe = std::move(chosen);
  }
}

// The inputs, and what can be reached from them or the outcome.
std::vector<bool> find_reachable(Interface& interface) {
  std::vector<bool> is_reached(interface.mutables.size());
  std::vector<size_t> pending;
  const auto reach = [&](size_t object) {
    if (!is_reached[object]) pending.push_back(object);
    is_reached[object] = true;
  };
  const Mentions follow{[](size_t /*result*/) {}, reach};
  follow.in(interface.outcome);
  for (size_t i = 0; i < is_reached.size(); ++i) {
    if (interface.mutables[i].input) reach(i);
  }
  while (!pending.empty()) {
    const size_t next = pending.back();
    pending.pop_back();
    follow.in(interface.mutables[next]);
  }
  return is_reached;
}

// Returns the new position of each item that is kept.
template <class T>
std::vector<size_t> keep_only(const std::vector<bool>& is_kept, std::vector<T>& items) {
  std::vector<T> all = std::exchange(items, {});
  std::vector<size_t> positions;
  for (size_t i = 0; i < all.size(); ++i) {
    positions.push_back(items.size());
    if (is_kept[i]) items.push_back(std::move(all[i]));
  }
  return positions;
}

}  // namespace

void prune_outcomes(ir::Graph& graph, Interface& interface) {
  settle_choices(graph, interface.outcome);
  for (Mutable& holder : interface.mutables) {
    for (auto& [position, recipe] : holder.slots) settle_choices(graph, recipe);
  }
  const std::vector<size_t> objects = keep_only(find_reachable(interface), interface.mutables);
  std::vector<bool> is_needed(graph.main.yields.size());
  Mentions{[&](size_t result) { is_needed[result] = true; }, [](size_t /*object*/) {}}.in(interface);
  const std::vector<size_t> results = keep_only(is_needed, graph.main.yields);
  Mentions{[&](size_t& i) { i = results[i]; }, [&](size_t& i) { i = objects[i]; }}.in(interface);
}

}  // namespace offload::eval
