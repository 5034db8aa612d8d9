#include "core/eval/heap/cells.h"

#include <algorithm>

#include "core/eval/heap/homes.h"
#include "core/eval/heap/inputs.h"
#include "core/eval/heap/lane_accesses.h"
#include "core/eval/heap/memory.h"
#include "core/eval/heap/merge.h"
#include "core/eval/heap/room.h"
#include "core/eval/heap/stacking.h"
#include "core/eval/values/objects.h"

namespace offload::eval {
namespace {

// An outline needs neither room nor a pool. In place of its column, a Memory has a length as its home.
void forget_contents(Context& cx, CellId id, Cell& copy) {
  if (cx.host.info(copy.type).category == Category::kMemory) {
    copy.slots = {memory_length(cx, id)};
    copy.length = 0;
    return;
  }
  for (size_t i = 0; i + 1 < copy.slots.size(); ++i) copy.slots[i] = load_slot(cx, id, i);
  copy.slots.back() = Static{cx.known.nothing};
}

Value field_number(Context& cx, size_t index) { return integer(cx, static_cast<int64_t>(index) + 1); }

Value copy_value(Context& cx, const Value& original, Copy how, const IsShared& is_shared,
                 std::map<CellId, CellId>& copies) {
  Value value = narrow(cx, original);
  if (const auto* record = value.as<Struct>()) {
    Struct copy = *record;
    for (Value& field : copy.fields) field = copy_value(cx, field, how, is_shared, copies);
    return copy;
  }
  if (const auto* choice = value.as<Choice>()) {
    Choice copy = *choice;
    for (Alternative& alternative : copy.alternatives)
      alternative.value = copy_value(cx, alternative.value, how, is_shared, copies);
    return copy;
  }
  if (!value.as<Reference>()) return value;
  const CellId id = cx.heap.resolve(value.as<Reference>()->cell);
  if ((how == Copy::kOutline && is_callers(cx, id)) || (is_shared && is_shared(id))) return value;
  if (const auto found = copies.find(id); found != copies.end()) return Reference{found->second};
  Cell cell = look(cx, id);
  if (cell.proxy_level > 0) how = Copy::kFull;  // Its source may be the caller's.
  if (how == Copy::kOutline && (cell.has_home || cell.has_room())) forget_contents(cx, id, cell);
  if (cell.columns && how == Copy::kOutline) cell.columns = Columns{cell.columns->members, {}, {}, {}};
  if (cell.columns && how == Copy::kFull) note_read(cx, id, std::nullopt);
  const CellId copy = copies[id] = allocate(cx, std::move(cell));
  for (Value& slot : cx.heap.edit(copy).slots) slot = copy_value(cx, slot, how, is_shared, copies);
  return Reference{copy};
}

class Adopter {
 public:
  explicit Adopter(Context& cx) : cx_(cx) {}

  Value adopt(Object object) {
    if (is_inert(cx_, object)) return Static{object};
    if (const auto found = cells_.find(object); found != cells_.end()) return found->second;
    const Object type = cx_.host.type_of(object);
    const TypeInfo& info = cx_.host.info(type);
    if (info.category == Category::kMemory) return adopt_elements(type, object);
    Values fields(info.fields.size());
    // The cell comes before its fields, which may lead back to it.
    if (info.is_cell()) cells_[object] = make_object(cx_, type, fields);
    for (size_t i = 0; i < fields.size(); ++i) {
      if (info.is_array && i == 0) {
        const Object ref = info.fields[0].type;
        fields[0] = Struct{ref, {integer(cx_, 0), adopt_elements(cx_.host.info(ref).fields[1].type, object)}};
      } else if (const Object field = cx_.host.field(object, i)) {
        fields[i] = adopt(field);
      }
    }
    if (!info.is_cell()) return Struct{type, std::move(fields)};
    const CellId id = cells_[object].as<Reference>()->cell;
    for (size_t i = 0; i < fields.size(); ++i) store_own_slot(cx_, id, i, fields[i]);
    return cells_[object];
  }

 private:
  Value adopt_elements(Object memory_type, Object array) {
    const int64_t length = cx_.host.storage(array).length;
    const CellId memory = make_memory(cx_, memory_type, length);
    for (int64_t i = 0; i < length; ++i) {
      if (const Object element = cx_.host.element(array, i))
        store_element(cx_, memory, integer(cx_, i), adopt(element));
    }
    return Reference{memory};
  }

  Context& cx_;
  std::unordered_map<Object, Value> cells_;
};

}  // namespace

const Cell& look(Context& cx, CellId id) {
  if (cx.heap[id].input) read_input(cx, id), cx.heap.refine(id).is_used = true;
  return cx.heap[id];
}

bool is_callers(const Context& cx, CellId id) {
  if (cx.isolation && cx.isolation->stand_ins.contains(id)) return cx.isolation->stand_ins.at(id);
  // An input Array's elements are no object of the caller's, apart from that Array.
  const std::optional<size_t>& input = cx.heap[id].input;
  return input && cx.table.inputs[*input].source != Input::Source::kStorage;
}

CellId original_of(const Context& cx, CellId id) {
  id = cx.heap.resolve(id);
  while (const auto& next = cx.heap[id].twin_of) id = cx.heap.resolve(*next);
  return id;
}

CellId allocate(Context& cx, Cell cell) {
  cell.born = cx.guard;
  cell.age = cx.heap.now();
  cell.input.reset();
  cell.twin_of.reset();
  cell.owners.reset();
  cell.proxy_level = 0;
  return cx.heap.add(std::move(cell));
}

Value make_object(Context& cx, Object type, Values fields) {
  Cell cell;
  cell.type = type;
  cell.slots = std::move(fields);
  prepare_home(cx, cell);
  const CellId id = allocate(cx, std::move(cell));
  claim_memory(cx, id);
  return Reference{id};
}

Condition relevant(Context& cx, const Cell& cell) {
  const Condition exists = cx.conditions.both(cell.born, cx.assumed);
  return cell.age == Cell::kVisible ? exists : cx.conditions.both(exists, cx.alive);
}

Condition store_condition(Context& cx, CellId id) { return cx.conditions.given(cx.guard, relevant(cx, cx.heap[id])); }

Value load_slot(Context& cx, CellId id, size_t index) {
  const Cell& cell = look(cx, id);
  const auto own = [&] {
    Value slot = narrow(cx, cell.slots.at(index));
    if (index == 0) require_elements(cx, id, slot);
    return slot;
  };
  if (!cell.has_home) return own();
  return split(cx, home_of(cx, id), [&](const Value& home) {
    if (home.object() == cx.known.nothing) return own();
    return call_rules(cx, "load_field", {home, field_number(cx, index)});
  });
}

void store_slot(Context& cx, CellId id, size_t index, const Value& value) {
  if (!look(cx, id).has_home) return store_own_slot(cx, id, index, value);
  split(cx, home_of(cx, id), [&](const Value& home) {
    if (home.object() != cx.known.nothing)
      return call_rules(cx, "store_field!", {home, field_number(cx, index), value});
    store_own_slot(cx, id, index, value);
    return home;
  });
}

void store_own_slot(Context& cx, CellId id, size_t index, const Value& value) {
  require_lane_local(cx, id);
  require_resizable(cx, id);
  note_write(cx, id);
  const Value old = narrow(cx, look(cx, id).slots.at(index), relevant(cx, cx.heap[id]));
  Value stored = choose_lazily(cx, store_condition(cx, id), value, old);
  Cell& cell = cx.heap.edit(id);
  cell.slots[index] = std::move(stored);
  cell.is_written = true;
  expose(cx, value, cell.age);
}

void for_each_reference(const Value& value, const std::function<void(CellId)>& visit) {
  if (const auto* reference = value.as<Reference>()) visit(reference->cell);
  if (const auto* record = value.as<Struct>()) {
    for (const Value& field : record->fields) for_each_reference(field, visit);
  }
  if (const auto* choice = value.as<Choice>()) {
    for (const Alternative& alternative : choice->alternatives) for_each_reference(alternative.value, visit);
  }
}

void expose(Context& cx, const Value& value, uint32_t age) {
  for_each_reference(value, [&](CellId id) {
    if (cx.heap[id].age <= age) return;
    cx.heap.edit(id).age = age;
    for (const Value& slot : cx.heap[id].slots) expose(cx, slot, age);
  });
}

Value contents(Context& cx, CellId id) {
  look(cx, id);
  return contents(cx, cx.heap.refine(id));
}

Value contents(Context& cx, Cell& cell) {
  Struct all{cell.type, {}};
  if (cell.columns) {
    for (const ir::ValueId vector : flush(cx, cell)) all.fields.emplace_back(Dynamic{cell.type, vector});
  }
  for (const Value& slot : cell.slots) all.fields.push_back(narrow(cx, slot, relevant(cx, cell)));
  return all;
}

void set_contents(Context& cx, CellId id, const Value& all) {
  look(cx, id);
  Cell& cell = cx.heap.edit(id);
  cell.is_written = true;
  if (!cell.columns) {
    cell.slots = all.as<Struct>()->fields;
    return expose(cx, all, cell.age);
  }
  cell.columns = Columns{cell.columns->members, {}, {}, {}};
  cell.slots.clear();
  for (const Value& part : all.as<Struct>()->fields) {
    if (const auto* vector = part.as<Dynamic>(); vector && vector->type == cell.type) {
      cell.columns->vectors.push_back(vector->id);
    } else {
      cell.slots.push_back(part);
    }
  }
}

Value snapshot(Context& cx, const Value& value, Copy how, const IsShared& is_shared) {
  std::map<CellId, CellId> copies;
  return copy_value(cx, value, how, is_shared, copies);
}

Value adopt(Context& cx, Object object) { return Adopter(cx).adopt(object); }

}  // namespace offload::eval
