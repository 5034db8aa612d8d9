#include "core/driver/prune.h"

#include <functional>
#include <utility>

#include "core/transforms/remove_dead_code.h"

namespace offload::driver {
namespace {

using namespace signature;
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
    if (holder.extent) result(*holder.extent);
    in(holder.home);
    for (size_t& list : holder.footprint.results) result(list);
    for (size_t& patch : holder.footprint.patches) result(patch);
  }

  void in(Signature& signature) const {
    in(signature.outcome);
    for (Mutable& holder : signature.mutables) in(holder);
  }
};

void settle(const ir::Graph& graph, Recipe& recipe) {
  for (Recipe& part : recipe.parts) settle(graph, part);
  if (recipe.kind != Kind::kChoice) return;
  if (const auto number = graph.splat(graph.main.yields[recipe.index])) {
    Recipe chosen = std::move(recipe.parts.at(static_cast<size_t>(*number)));
    recipe = std::move(chosen);
  }
}

// The inputs, and what can be reached from them or the outcome.
std::vector<bool> find_reachable(Signature& signature) {
  std::vector<bool> is_reached(signature.mutables.size());
  std::vector<size_t> pending;
  const auto reach = [&](size_t object) {
    if (!is_reached[object]) pending.push_back(object);
    is_reached[object] = true;
  };
  const Mentions follow{[](size_t /*result*/) {}, reach};
  follow.in(signature.outcome);
  for (size_t i = 0; i < is_reached.size(); ++i) {
    if (signature.mutables[i].input) reach(i);
  }
  while (!pending.empty()) {
    const size_t next = pending.back();
    pending.pop_back();
    follow.in(signature.mutables[next]);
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

void settle_choices(const ir::Graph& graph, Signature& signature) {
  settle(graph, signature.outcome);
  for (Mutable& holder : signature.mutables) {
    for (auto& [position, recipe] : holder.slots) settle(graph, recipe);
    settle(graph, holder.home);
  }
}

void prune_results(ir::Graph& graph, Signature& signature) {
  const std::vector<size_t> objects = keep_only(find_reachable(signature), signature.mutables);
  std::vector<bool> is_needed(graph.main.yields.size());
  Mentions{[&](size_t result) { is_needed[result] = true; }, [](size_t /*object*/) {}}.in(signature);
  const std::vector<size_t> results = keep_only(is_needed, graph.main.yields);
  Mentions{[&](size_t& i) { i = results[i]; }, [&](size_t& i) { i = objects[i]; }}.in(signature);
  graph = transforms::remove_dead_code(std::move(graph));
}

void prune_parameters(ir::Graph& graph, Signature& signature) {
  const std::vector<int> uses = graph.count_uses();
  std::vector<bool> is_read;
  for (const ir::ValueId parameter : graph.main.parameters) is_read.push_back(uses[index(parameter)] > 0);
  keep_only(is_read, graph.main.parameters);
  keep_only(is_read, signature.parameters);
}

}  // namespace offload::driver
