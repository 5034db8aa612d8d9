#include "core/eval/heap/carrier.h"

#include <algorithm>

#include "core/eval/heap/cells.h"
#include "core/eval/heap/merge.h"
#include "core/eval/values/objects.h"

namespace offload::eval {

using enum Condition;

namespace {

Value with_scalars_of(Context& cx, const Value& value, const Value& other) {
  const auto is_plain = [](const Value& v) {
    return v.object() || v.as<Dynamic>() || (v.as<Struct>() && !v.as<Struct>()->is_deferred);
  };
  if (!is_plain(value) || !is_plain(other) || is_identical(cx, value, other)) return value;
  const TypeInfo& info = info_of(cx, value);
  // An input is no counter, and may be needed as a size.
  if (other.as<Dynamic>() && cx.table.integers.contains(other.as<Dynamic>()->id)) return value;
  if (info.category == Category::kScalar) return is_same_kind(cx, value, other) ? other : value;
  // The item and the state that `iterate` returns are a tuple whose type may change with the item's.
  if (info.category != Category::kStruct || info_of(cx, other).category != Category::kStruct ||
      field_count(cx, value) != field_count(cx, other)) {
    return value;
  }
  Values fields = fields_of(cx, value);
  for (size_t i = 0; Value& field : fields) field = with_scalars_of(cx, field, field_of(cx, other, i++));
  return make_struct(cx, type_of(cx, value), std::move(fields));
}

Value substitute(Context& cx, const Value& value, const std::map<CellId, Value>& names) {
  if (const auto* reference = value.as<Reference>()) {
    const auto found = names.find(cx.heap.resolve(reference->cell));
    return found == names.end() ? value : found->second;
  }
  if (const auto* record = value.as<Struct>()) {
    Struct renamed = *record;
    for (Value& field : renamed.fields) field = substitute(cx, field, names);
    return renamed;
  }
  if (!value.as<Choice>()) return value;
  Alternatives options = alternatives(value);
  for (Alternative& option : options) option.value = substitute(cx, option.value, names);
  return merge(cx, options).value;
}

}  // namespace

Carrier::Carrier(Context& cx, const Values& roots, uint32_t youngest_fixed)
    : cx_(cx),
      depth_(cx.builder.depth() + 1),
      guard_(cx.guard),
      alive_(cx.alive),
      assumed_(cx.assumed),
      youngest_fixed_(youngest_fixed) {
  for (const Value& root : roots) {
    const Value value = narrow(cx, root);
    entry_.roots.emplace_back(value);
    add_root().widen(cx, value, depth_);
    enter(value);
  }
  // A carried cell may come to stand for any other, so it has to exist wherever the region runs.
  for (const auto& [id, carried] : cells_) cx.heap.edit(id).born = cx.conditions.either(cx.heap[id].born, guard_);
}

void Carrier::anticipate(const Values& later) {
  for (size_t i = 0; i < later.size(); ++i)
    roots_[i].widen(cx_, with_scalars_of(cx_, *entry_.roots[i], later[i]), depth_);
}

Pattern& Carrier::add_root() {
  order_.emplace_back(roots_.size());
  return roots_.emplace_back();
}

Pattern& Carrier::add_cell(CellId id, bool is_movable) {
  order_.emplace_back(id);
  if (is_movable) cx_.heap.refine(id).owners.reset();
  return (cells_[id] = {{}, cx_.heap[id].age, is_movable}).pattern;
}

void Carrier::enter(const Value& value) {
  for_each_reference(value, [&](CellId reached) {
    const CellId id = cx_.heap.resolve(reached);
    if (cx_.heap[id].age < youngest_fixed_ || cells_.contains(id)) return;
    enter_cell(id, contents(cx_, id), true);
    enter(entry_.cells.at(id));
  });
}

void Carrier::enter_cell(CellId id, const Value& all, bool is_movable) {
  add_cell(id, is_movable).widen(cx_, all, depth_);
  entry_.cells[id] = all;
}

bool Carrier::is_movable(CellId id) const {
  const auto carried = cells_.find(id);
  return carried == cells_.end() ? !start_->precedes(id) : carried->second.is_movable;
}

Carrier::Load Carrier::collect(const Heap::Checkpoint& start, Condition condition, const Values& roots) {
  enter_edited(start);
  return collect_entered(start, condition, roots);
}

void Carrier::enter_edited(const Heap::Checkpoint& start, const Carrier* other) {
  for (auto& [id, before] : start.edited()) {
    if (carries(id) || (other && other->carries(id))) continue;
    const Scoped alive(cx_.alive, alive_);
    const Scoped assumed(cx_.assumed, assumed_);
    enter_cell(id, contents(cx_, before), false);
  }
}

Carrier::Load Carrier::collect_entered(const Heap::Checkpoint& start, Condition condition, const Values& roots) {
  start_ = &start;
  moves_.clear();
  settled_ = 0;
  while (roots_.size() < roots.size()) add_root();
  Load load;
  load.roots.resize(roots_.size());
  for (size_t i = 0; i < roots.size() && condition != kNever; ++i) {
    // The moves are made for all paths, not just under `condition`, so that results can share them.
    Place place{&roots_[i], {}};
    load.roots[i] = rename(narrow(cx_, roots[i], condition), kAlways, place);
    widen(roots_[i], *load.roots[i]);
  }
  for (const auto& [id, carried] : cells_) {
    if (!carried.is_movable) moves_.push_back({id, id, kAlways});
  }
  settle(load);
  return load;
}

std::map<CellId, Value> Carrier::sources() const {
  std::map<CellId, Alternatives> arrivals;
  for (const auto& [from, to, condition] : moves_) arrivals[to].push_back({condition, Reference{from}});
  std::map<CellId, Value> sources;
  for (const auto& [to, options] : arrivals) sources[to] = merge(cx_, options).value;
  return sources;
}

size_t Carrier::add_result(Load& load, Condition condition, const Value& value) {
  Place place{&add_root(), {}};
  load.roots.emplace_back(rename(narrow(cx_, value, condition), condition, place));
  widen(roots_.back(), *load.roots.back());
  settle(load);
  return roots_.size() - 1;
}

// Gives each carried cell the contents of the cells that move to it, which can move further cells.
void Carrier::settle(Load& load) {
  std::map<CellId, Alternatives> arrivals;
  for (; settled_ < moves_.size(); ++settled_) {
    const auto [from, to, condition] = moves_[settled_];
    Carried& carried = cells_.at(to);
    if (cx_.heap[from].age < std::min(carried.age, youngest_fixed_)) {
      carried.age = cx_.heap[from].age;
      change_ = std::max(change_, Pattern::Change::kWidened);
    }
    Place place{&carried.pattern, {}};
    Value renamed = rename(contents(cx_, from), condition, place);
    arrivals[to].push_back({condition, std::move(renamed)});
  }
  for (const auto& [id, parts] : arrivals) widen(cells_.at(id).pattern, load.cells[id] = merge(cx_, parts).value);
}

void Carrier::widen(Pattern& pattern, const Value& value) {
  change_ = std::max(change_, pattern.widen(cx_, value, depth_));
}

Value Carrier::rename(const Value& value, Condition condition, Place& place) {
  bool moves = false;
  for_each_reference(value, [&](CellId id) { moves |= is_movable(cx_.heap.resolve(id)); });
  if (!moves) return value;
  if (const auto* reference = value.as<Reference>()) {
    return rename_cell(cx_.heap.resolve(reference->cell), condition, place);
  }
  if (const auto* record = value.as<Struct>()) {
    Struct renamed = *record;
    place.path.push_back(0);
    for (Value& field : renamed.fields) {
      field = rename(field, condition, place);
      ++place.path.back();
    }
    place.path.pop_back();
    return renamed;
  }
  Alternatives options;
  for (const auto& [when, option] : value.as<Choice>()->alternatives) {
    const Condition here = cx_.conditions.both(condition, when);
    if (here != kNever) options.push_back({when, rename(option, here, place)});
  }
  return merge(cx_, options).value;
}

Value Carrier::rename_cell(CellId id, Condition condition, const Place& place) {
  Alternatives homes;
  for (const Move& move : moves_) {
    if (move.from != id) continue;
    homes.push_back({cx_.conditions.both(condition, move.condition), Reference{move.to}});
    condition = cx_.conditions.without(condition, move.condition);
  }
  if (condition != kNever) {
    moves_.push_back({id, find_carried(id, condition, place), condition});
    homes.push_back({condition, Reference{moves_.back().to}});
  }
  return merge(cx_, homes).value;
}

CellId Carrier::find_carried(CellId id, Condition condition, const Place& place) {
  std::vector<CellId> candidates;
  place.pattern->collect_cells(cx_, place.path, candidates);
  std::ranges::partition(candidates, [&](CellId candidate) { return candidate == id; });
  for (const CellId candidate : candidates) {
    const auto is_taken = [&](const Move& move) {
      return move.to == candidate && cx_.conditions.overlap(move.condition, condition);
    };
    if (cells_.contains(candidate) && is_movable(candidate) && std::ranges::none_of(moves_, is_taken) &&
        is_same_shape(cx_, candidate, id)) {
      return candidate;
    }
  }
  const Scoped guard(cx_.guard, guard_);
  const CellId added = allocate(cx_, cx_.heap[id]);
  cx_.heap.edit(added).proxy_level = cx_.heap[id].proxy_level;
  add_cell(added, true);
  return added;
}

ir::Values Carrier::flatten(const Load& load) const {
  ir::Values flat;
  for (const auto& item : order_) {
    if (const auto* root = get_if<size_t>(&item)) {
      roots_[*root].flatten(cx_, *root < load.roots.size() && load.roots[*root] ? &*load.roots[*root] : nullptr, flat);
    } else {
      const auto found = load.cells.find(get<CellId>(item));
      cells_.at(get<CellId>(item)).pattern.flatten(cx_, found == load.cells.end() ? nullptr : &found->second, flat);
    }
  }
  return flat;
}

Values Carrier::instantiate(std::span<const ir::ValueId>& in) const {
  // A cell that was added for a discarded iteration still refers to that iteration's objects, which nothing may reach
  // again.
  for (const auto& [id, carried] : cells_) {
    if (!entry_.cells.contains(id)) std::ranges::fill(cx_.heap.edit(id).slots, Value());
  }
  Values roots;
  for (const auto& item : order_) {
    if (const auto* root = get_if<size_t>(&item)) {
      roots.push_back(roots_[*root].instantiate(cx_, in));
    } else if (const CellId id = get<CellId>(item); !cells_.at(id).pattern.is_fixed() || !entry_.cells.contains(id)) {
      set_contents(cx_, id, cells_.at(id).pattern.instantiate(cx_, in));
    }
  }
  for (const auto& [id, carried] : cells_) expose(cx_, Reference{id}, carried.age);
  return roots;
}

Values Carrier::instantiate_anew(std::span<const ir::ValueId>& in, std::map<CellId, Value> names) const {
  for (const auto& [id, carried] : cells_) {
    Cell blank = cx_.heap[id];
    std::ranges::fill(blank.slots, Value());
    names[id] = Reference{allocate(cx_, std::move(blank))};
  }
  Values roots;
  for (const auto& item : order_) {
    if (const auto* root = get_if<size_t>(&item)) {
      roots.push_back(substitute(cx_, roots_[*root].instantiate(cx_, in), names));
    } else {
      const CellId id = get<CellId>(item);
      const Value all = substitute(cx_, cells_.at(id).pattern.instantiate(cx_, in), names);
      set_contents(cx_, names.at(id).as<Reference>()->cell, all);
    }
  }
  return roots;
}

void Carrier::confine(size_t result) const {
  auto item = std::ranges::find(order_, decltype(order_)::value_type(result));
  for (++item; item != order_.end() && holds_alternative<CellId>(*item); ++item)
    cx_.heap.edit(get<CellId>(*item)).born = cx_.guard;
}

}  // namespace offload::eval
