#include "core/targets/cpu/codegen/buffers.h"

#include <algorithm>
#include <utility>

#include "core/targets/cpu/arrays/views.h"
#include "core/targets/cpu/codegen/assembly.h"
#include "core/targets/cpu/loops/order_reads.h"

namespace offload::cpu {

using namespace ir;

Buffers::Buffers(const Graph& graph, const std::vector<bool>& is_expendable)
    : graph_(graph), lifetimes_(graph.value_count()), slot_of_(graph.value_count()) {
  const Region& main = graph.main;
  find_lifetimes(main);
  for (size_t i = 0; i < main.parameters.size(); ++i) {
    const ValueId parameter = main.parameters[i];
    slot_of_[index(parameter)] = add({Slot::Memory::kBuffer, bytes_of(graph.type(parameter)), i});
    if (is_expendable[i] && slots_[i].bytes > kMostStackBytes) owners_.insert(parameter);
  }
  choose_homes();
  assign(main);
  for (size_t i = 0; i < main.yields.size(); ++i) {
    std::optional<size_t>& slot = result_slots_.emplace_back();
    if (!is_vector(main.yields[i])) continue;
    const ValueId vector = underlying(graph, main.yields[i]);
    if (!dies_at(vector, nullptr, main) && !written_.contains(result_homes_[i])) homes_[vector] = result_homes_[i];
    const bool is_small = bytes_of(graph.type(vector)) <= kMostStackBytes;
    slot = is_small ? read(vector) : take(vector, vector, nullptr, main, final_moves_);
  }
  result_count_ = main.yields.size();
  for (size_t i = 0; i < main.parameters.size(); ++i) {
    if (written_.contains(i) && !overwritten_.contains(i)) overwritten_[i] = result_count_++;
  }
}

size_t Buffers::slot_of(ValueId vector) const { return slot_of_[index(underlying(graph_, vector))].value(); }

size_t Buffers::group(size_t slot) const {
  while (groups_[slot] != slot) slot = groups_[slot];
  return slot;
}

bool Buffers::is_settled(size_t result) const {
  return result_slots_[result] == result_homes_[result] && !swapped_.contains(result_homes_[result]);
}

bool Buffers::is_updated_in_place(size_t result) const {
  const size_t home = result_homes_[result];
  return is_settled(result) && home < graph_.main.parameters.size() && releases_[home] == 0;
}

void Buffers::find_lifetimes(const Region& region) {
  const auto use = [&](ValueId used, const Op* user) {
    Lifetime& lifetime = lifetimes_[index(underlying(graph_, used))];
    if (lifetime.region != &region) return;
    if (std::exchange(lifetime.last_user, user) != user) lifetime.last_uses = 0;
    ++lifetime.last_uses;
  };
  for (const ValueId parameter : region.parameters) lifetimes_[index(parameter)].region = &region;
  for (const OpId id : region.ops) {
    const Op& op = graph_.op(id);
    if (underlying(graph_, op.result()) != op.result()) continue;
    graph_.for_each_use(op, [&](ValueId used) { use(used, &op); });
    for (const ValueId result : op.results) lifetimes_[index(result)].region = &region;
    find_lifetimes(op.body);
  }
  for (const ValueId yield : region.yields) use(yield, nullptr);
}

// The vector whose memory this one takes over, if that is not needed afterwards.
std::optional<ValueId> Buffers::predecessor(ValueId vector) const {
  const Op* op = graph_.definition(vector);
  for (const auto& [operand, result] : op ? replacements(graph_, *op) : Replacements{}) {
    const Lifetime& lifetime = lifetimes_[index(operand)];
    if (result != vector || lifetime.last_user != op || (lifetime.last_uses > 1 && !op->as<If>())) continue;
    if (graph_.defined_by<Undefined>(operand) || graph_.defined_by<Constant>(operand)) continue;
    if (graph_.definition(operand) || owners_.contains(operand)) return operand;
  }
  return std::nullopt;
}

void Buffers::choose_homes() {
  const Region& main = graph_.main;
  std::set<ValueId> claimed;
  for (const ValueId yield : main.yields) {
    ValueId first = underlying(graph_, yield);
    while (const std::optional<ValueId> earlier = predecessor(first)) first = *earlier;
    const int64_t bytes = bytes_of(graph_.type(yield));
    const bool is_first_claim = bytes > kMostStackBytes && claimed.insert(first).second;
    if (is_first_claim && owners_.contains(first)) {
      overwritten_[slot_of(first)] = result_homes_.size();
      written_.insert(result_homes_.emplace_back(slot_of(first)));
      continue;
    }
    const size_t home = add({Slot::Memory::kBuffer, bytes, main.parameters.size() + result_homes_.size()});
    result_homes_.push_back(home);
    if (is_first_claim) homes_[first] = home;
  }
}

size_t Buffers::add(Slot slot) {
  groups_.push_back(slots_.size());
  releases_.push_back(0);
  slots_.push_back(slot);
  return slots_.size() - 1;
}

size_t Buffers::fresh(const Type& type, std::optional<ValueId> result) {
  ++allocations_;
  const int64_t bytes = bytes_of(type);
  const auto found = std::ranges::find(free_, bytes, [&](size_t slot) { return slots_[slot].bytes; });
  const auto home = result ? homes_.extract(*result) : decltype(homes_)::node_type();
  const size_t slot = home ? home.mapped()
                      : found != free_.end()
                          ? free_.extract(found).value()
                          : add({bytes <= kMostStackBytes ? Slot::Memory::kStack : Slot::Memory::kScratch, bytes});
  written_.insert(slot);
  return slot;
}

// A constant or an undefined vector gets a slot only if it is read.
size_t Buffers::read(ValueId vector) {
  vector = underlying(graph_, vector);
  std::optional<size_t>& slot = slot_of_[index(vector)];
  if (slot) return *slot;
  const int64_t bytes = bytes_of(graph_.type(vector));
  const auto* constant = graph_.definition(vector)->as<Constant>();
  const Slot::Memory unset = bytes <= kMostStackBytes ? Slot::Memory::kStack : Slot::Memory::kScratch;
  return *(slot = add({constant ? Slot::Memory::kConstant : unset, bytes, 0, constant}));
}

bool Buffers::dies_at(ValueId vector, const Op* user, const Region& region) const {
  const Lifetime& lifetime = lifetimes_[index(vector)];
  return owners_.contains(vector) && lifetime.region == &region && lifetime.last_user == user;
}

// A slot with the vector's elements, which may be changed to make `result`. A null user is the region's yields.
size_t Buffers::take(ValueId vector, std::optional<ValueId> result, const Op* user, const Region& region,
                     Moves& moves) {
  vector = underlying(graph_, vector);
  // The yields and an If change nothing until they have read all that they need.
  const bool may_share = !user || user->as<If>();
  if (dies_at(vector, user, region) && (may_share || lifetimes_[index(vector)].last_uses == 1)) {
    owners_.erase(vector);
    written_.insert(slot_of(vector));
    return slot_of(vector);
  }
  const size_t slot = fresh(graph_.type(vector), result);
  if (!graph_.defined_by<Undefined>(vector)) moves.push_back({false, slot, read(vector)});
  return slot;
}

void Buffers::release(ValueId vector) {
  if (owners_.erase(vector) == 0) return;
  free_.insert(slot_of(vector));
  ++releases_[slot_of(vector)];
}

void Buffers::assign(const Region& region) {
  const auto release_unused = [&](const Values& values) {
    for (const ValueId value : values) {
      if (lifetimes_[index(value)].last_uses == 0) release(value);
    }
  };
  release_unused(region.parameters);
  for (const OpId id : region.ops) {
    const Op& op = graph_.op(id);
    sites_[&op];
    if (op.as<Constant>() || op.as<Undefined>() || underlying(graph_, op.result()) != op.result()) continue;
    assign(op, region);
    graph_.for_each_use(op, [&](ValueId used) {
      if (is_vector(used) && dies_at(underlying(graph_, used), &op, region)) release(underlying(graph_, used));
    });
    for (const ValueId result : op.results) {
      if (is_vector(result)) owners_.insert(result);
    }
    release_unused(op.results);
  }
}

void Buffers::assign(const Op& op, const Region& region) {
  Site& site = sites_[&op];
  const Replacements replaced = replacements(graph_, op);
  for (const auto& [operand, result] : replaced) {
    slot_of_[index(result)] = take(operand, result, &op, region, op.as<If>() ? site.instead_of_body : site.before);
  }
  if (has_body(op.kind)) {
    std::vector<size_t> homes;
    for (const auto& [operand, result] : replaced) homes.push_back(slot_of(result));
    return assign_body(op, homes);
  }
  for (const ValueId operand : std::span(op.operands).subspan(op.as<Store>() ? 1 : 0)) {
    if (is_vector(operand)) read(operand);
  }
  for (const ValueId result : op.results) {
    if (is_vector(result) && !slot_of_[index(result)]) slot_of_[index(result)] = fresh(graph_.type(result), result);
  }
}

// `homes` are the slots of the op's results, where the body must leave what it yields.
void Buffers::assign_body(const Op& op, const std::vector<size_t>& homes) {
  for (const State& state : states_of(op)) {
    if (!is_vector(state.result)) continue;
    slot_of_[index(state.parameter)] = slot_of(state.result);
    owners_.insert(state.parameter);
  }
  for (size_t i = 0; op.as<If>() && i < op.body.parameters.size(); ++i) {
    const ValueId input = op.operands[1 + op.results.size() + i];
    if (is_vector(input)) slot_of_[index(op.body.parameters[i])] = read(input);
  }
  const auto count_releases = [&] {
    int total = 0;
    for (const size_t home : homes) total += releases_[home];
    return total;
  };
  const int releases = count_releases();
  const int allocations = allocations_;
  Site& site = sites_[&op];
  site.first_slot = slots_.size();
  // Threads may run a For, and then each has its own copy of these.
  const std::set<size_t> outer = op.as<For>() ? std::exchange(free_, {}) : std::set<size_t>();

  assign(op.body);
  std::vector<size_t> sources;
  for (const ValueId yield : op.body.yields) {
    if (is_vector(yield)) sources.push_back(take(yield, std::nullopt, nullptr, op.body, site.after_body));
  }
  free_.insert(sources.begin(), sources.end());
  for (size_t i = 0; i < homes.size(); ++i) {
    free_.erase(homes[i]);
    if (sources[i] == homes[i]) continue;
    site.after_body.push_back({true, homes[i], sources[i]});
    if (slots_[homes[i]].memory != Slot::Memory::kStack) {
      swapped_.insert({homes[i], sources[i]});
      groups_[group(sources[i])] = group(homes[i]);
    }
    std::replace(sources.begin() + static_cast<ptrdiff_t>(i) + 1, sources.end(), homes[i], sources[i]);
  }

  if (op.as<For>()) free_ = outer;
  site.is_in_place = site.after_body.empty() && count_releases() == releases;
  allocations_ += site.is_in_place ? 0 : 1;
  site.allocates = allocations_ != allocations;
  // What an inner loop has moved, this one has too.
  for (const size_t home : homes) releases_[home] += site.is_in_place ? 0 : 1;
}

}  // namespace offload::cpu
