#include "core/eval/heap/homes.h"

#include <algorithm>
#include <utility>

#include "core/eval/heap/cells.h"
#include "core/eval/heap/inputs.h"
#include "core/eval/heap/memory.h"
#include "core/eval/heap/merge.h"
#include "core/eval/heap/room.h"
#include "core/eval/values/objects.h"

namespace offload::eval {
namespace {

bool has_pool(const Context& cx, Object type) { return std::ranges::count(cx.decisions.pooled, type) > 0; }

[[noreturn]] void restart_with_pool(Context& cx, Object type) {
  grant_room(cx, Site::kNone);
  cx.decisions.pooled.push_back(type);
  throw Restart{};
}

[[noreturn]] void refuse_reshaped(const Context& cx) {
  refuse(cx, "using an array beside a `reshape` of it that a vector holds, if that vector grows or is indexed by data",
         "Keep a `copy` in the vector.");
}

// An Array's elements have moved. Any other that shares them would not follow, and loses its `ref`.
void abandon(Context& cx, CellId memory, CellId mover) {
  const Cell& cell = cx.heap[memory];
  if (!cell.is_shared) return;
  if (!cell.owners || cell.input) refuse_reshaped(cx);
  for (const CellId owner : *cell.owners) {
    if (cx.heap.resolve(owner) != mover) cx.heap.edit(owner).slots[0] = Static{cx.known.nothing};
  }
}

}  // namespace

void require_elements(Context& cx, CellId id, const Value& first_field) {
  if (cx.decisions.pooled.empty() || !cx.host.info(cx.heap[id].type).is_array) return;
  for (const auto& [condition, ref] : alternatives(first_field)) {
    if (ref.object() == cx.known.nothing) refuse_reshaped(cx);
  }
}

void make_pools(Context& cx) {
  for (size_t i = 0; i < cx.decisions.pooled.size(); ++i) pool_of(cx, cx.decisions.pooled[i]);
}

Value pool_of(Context& cx, Object type) {
  if (!has_pool(cx, type)) restart_with_pool(cx, type);
  if (const auto found = cx.pools.find(type); found != cx.pools.end()) return found->second;
  const Value pool = call_rules(cx, "new_pool", {Static{type}});
  return cx.pools[type] = pool;
}

void prepare_home(Context& cx, Cell& cell) {
  cell.has_home = has_pool(cx, cell.type);
  if (cell.has_home) cell.slots.emplace_back(Static{cx.known.nothing});
}

Value home_of(Context& cx, CellId id) {
  const Cell& cell = cx.heap[id].length > 0 ? cx.heap[id] : look(cx, id);  // A Memory's elements are not needed.
  return cell.has_home ? narrow(cx, cell.slots.back()) : Static{cx.known.nothing};
}

void move_home(Context& cx, CellId id, const Value& home) {
  const Cell& cell = look(cx, id);
  if (!has_pool(cx, cell.type)) restart_with_pool(cx, cell.type);
  if (cx.host.info(cell.type).is_array)
    for_each_reference(narrow(cx, cell.slots[0]), [&](CellId memory) { abandon(cx, memory, cx.heap.resolve(id)); });
  store_own_slot(cx, id, cell.slots.size() - 1, home);
}

Value stand_for(Context& cx, Object type, const Value& home) {
  const TypeInfo& info = cx.host.info(type);
  Cell cell;
  cell.type = type;
  cell.has_home = true;
  cell.slots.resize(info.category == Category::kMemory ? 0 : info.fields.size());
  cell.slots.push_back(home);
  return Reference{allocate(cx, std::move(cell))};
}

bool has_columns(Context& cx, Object type) {
  return cx.host.call(rules_function(cx, "has_columns"), Objects{type}) == cx.known.true_value;
}

bool can_pool(Context& cx, CellId memory) {
  const TypeInfo& info = cx.host.info(cx.heap[memory].type);
  return cx.heap[memory].site != Site::kNone && info.members.empty() && has_columns(cx, info.eltype);
}

void pool_elements(Context& cx, CellId memory, CellId owner, size_t slot) {
  const Cell& cell = cx.heap[memory];
  const Values elements = cell.slots;
  const Value column =
      cell.input ? import_packed(cx, memory, owner, slot)
                 : call_rules(cx, "new_column", {Static{cx.host.info(cell.type).eltype}, integer(cx, cell.length)});
  Cell& pooled = cx.heap.refine(memory);
  pooled.slots = {column};
  pooled.length = 0;
  pooled.has_home = true;
  expose(cx, column, pooled.age);
  for (int64_t i = 0; const Value& element : elements) {
    split(cx, element, [&](const Value& option) {
      if (!option.as<Undefined>()) store_element(cx, memory, integer(cx, i), option);
      return Value();
    });
    ++i;
  }
}

void require_packed_apart(Context& cx) {
  std::unordered_map<const void*, size_t> inputs;  // by address
  for (const auto& [place, id] : cx.table.cells) {
    if (place.second != 0) inputs[place.first] = *cx.heap[id].input;
  }
  for (const InputTable::Packed& packed : cx.table.packed) {
    const Input& own = cx.table.inputs[packed.input];
    const Object objects = cx.host.call_once(rules_function(cx, "packed_objects"), packed.example);
    for (int64_t i = 0; i < cx.host.storage(objects).length; ++i) {
      const Object object = cx.host.element(objects, i);
      const Storage elements = cx.host.info(cx.host.type_of(object)).is_array ? cx.host.storage(object) : Storage{};
      const auto [other, is_new] = inputs.try_emplace(elements.length > 0 ? elements.data : object, packed.input);
      if (is_new || !(own.is_exclusive || cx.table.inputs[other->second].is_exclusive)) continue;
      refuse(cx, "changing or comparing an object that comes twice among the inputs, once in " + own.path,
             "Give the vector a `copy` of it.");
    }
  }
}

Value have_same_home(Context& cx, CellId a, CellId b) {
  const Values homes = {home_of(cx, a), home_of(cx, b)};
  const auto is_unmoved = [&](const Value& home) { return home.object() == cx.known.nothing; };
  // The host packs an object as often as it meets it.
  if (!std::ranges::all_of(homes, is_unmoved) && cx.host.info(cx.heap[a].type).category == Category::kMutable) {
    for (const InputTable::Packed& packed : cx.table.packed) cx.table.inputs[packed.input].is_exclusive = true;
  }
  return std::ranges::any_of(homes, is_unmoved) ? boolean(cx, false) : call_rules(cx, "is_same_home", homes);
}

}  // namespace offload::eval
