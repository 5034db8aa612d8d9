#include "core/eval/heap/memory.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/eval/heap/cells.h"
#include "core/eval/heap/footprints.h"
#include "core/eval/heap/homes.h"
#include "core/eval/heap/lane_accesses.h"
#include "core/eval/heap/merge.h"
#include "core/eval/heap/room.h"
#include "core/eval/heap/stacking.h"
#include "core/eval/values/layout.h"
#include "core/eval/values/limits.h"
#include "core/eval/values/objects.h"

namespace offload::eval {
namespace {

using ir::Element;
using ir::Function;
using ir::ValueId;

std::vector<Element> column_elements(Context& cx, const Objects& members) {
  std::vector<Element> elements;
  if (members.size() > 1) elements.push_back(Element::kI8);
  for (const Object member : members) {
    for (const Leaf& leaf : leaves_of(cx.host, member)) elements.push_back(leaf.element);
  }
  return elements;
}

// An element as one scalar for each column.
ir::Values encode(Context& cx, const Objects& members, const Value& element) {
  ir::Builder& b = cx.builder;
  ir::Values scalars;
  if (members.size() > 1) scalars.push_back(b.constant(Element::kI8, 0));
  Alternatives kinds = alternatives(element);
  for (int64_t tag = 0; const Object member : members) {
    const auto kind = std::ranges::find(kinds, member, [&](const Alternative& a) { return type_of(cx, a.value); });
    append_scalars(cx, kind == kinds.end() ? zero_of(cx, member) : kind->value, scalars);
    if (kind != kinds.end()) {
      if (tag > 0)
        scalars[0] = b.select(cx.conditions.emit(kind->condition), b.constant(Element::kI8, tag), scalars[0]);
      kinds.erase(kind);
    }
    ++tag;
  }
  if (!kinds.empty()) {
    refuse(cx,
           fmt::format("storing a {} in an array of mixed element types", cx.host.show(type_of(cx, kinds[0].value))),
           "Make the function that filled the array return one type, as `zero(x)` does in place of `0`.");
  }
  return scalars;
}

Value decode(Context& cx, const Objects& members, std::span<const ValueId> scalars) {
  if (members.size() == 1) return take_scalars(cx, members[0], scalars);
  const ValueId tag = take(scalars);
  Value element = take_scalars(cx, members[0], scalars);
  for (size_t k = 1; k < members.size(); ++k) {
    const ValueId is_k =
        cx.builder.apply(Function::kEq, {tag, cx.builder.constant(Element::kI8, static_cast<int64_t>(k))});
    element = choose(cx, cx.conditions.of(is_k), take_scalars(cx, members[k], scalars), element);
  }
  return element;
}

ValueId stack(ir::Builder& b, ir::Values scalars) {
  ir::Constant constant{{b.type(scalars[0]).element, {std::ssize(scalars)}}, {}};
  for (const ValueId id : scalars) {
    if (const auto bits = b.graph().splat(id)) constant.bits.push_back(*bits);
  }
  if (constant.bits.size() == scalars.size()) return b.add(std::move(constant));
  for (ValueId& id : scalars) id = b.reshape(id, {1});
  return b.add(ir::Concatenate{0}, std::move(scalars));
}

// A vector for each column of a list of elements.
ir::Values stack_elements(Context& cx, const Objects& members, const Values& elements) {
  std::vector<ir::Values> columns;
  for (const Value& element : elements) {
    const ir::Values scalars = encode(cx, members, element);
    columns.resize(scalars.size());
    for (size_t c = 0; c < scalars.size(); ++c) columns[c].push_back(scalars[c]);
  }
  ir::Values vectors;
  for (ir::Values& column : columns) vectors.push_back(stack(cx.builder, std::move(column)));
  return vectors;
}

// Objects move into a pool if there are more than this to choose among, or if the program has made them and chooses
// among them so often.
constexpr size_t kMostChosenAmong = 16;
constexpr int kMostChoices = 8;

bool suits_pool(Context& cx, CellId memory, bool is_unrollable) {
  const Cell& cell = cx.heap[memory];
  if (cell.slots.size() > limits::kAlternatives) return can_pool(cx, memory);
  if (is_unrollable || cx.decisions.spare_pools == Decisions::SparePools::kBarred) return false;
  const bool is_costly =
      cell.slots.size() > kMostChosenAmong || (!cell.input && ++cx.choices[cell.site] > kMostChoices);
  if (!is_costly || !can_pool(cx, memory)) return false;
  cx.decisions.spare_pools = Decisions::SparePools::kUsed;
  return true;
}

// Looking among objects by a run-time position evaluates what follows once for each, so unrolling is better.
void prefer_static_position(Context& cx, const Value& position, size_t count, std::optional<CellId> memory,
                            bool is_read) {
  const int depth = cx.builder.depth(lift(cx, position));
  const bool is_unrollable = depth > 0 && cx.unrollable[static_cast<size_t>(depth) - 1];
  const bool wants_pool = memory && suits_pool(cx, *memory, is_unrollable);
  if (!is_unrollable && !wants_pool && count <= limits::kAlternatives) return;
  Refusal refusal = make_refusal(
      cx, fmt::format("a run-time index into a collection of {} objects that are not plain data", count),
      "Keep the data in arrays of numbers, or of immutable structs with concrete field types.", {lift(cx, position)});
  if (is_read) refusal.walked = memory;
  if (is_unrollable || refusal.walked) refusal.walk_depth = depth;
  if (wants_pool) ask_for_room(cx, cx.heap[*memory].site, lift(cx, position), refusal);
  throw Refusal(refusal);
}

Condition is_position(Context& cx, const Value& position, size_t index) {
  const ValueId candidate = cx.builder.integer(static_cast<int64_t>(index));
  return cx.conditions.of(cx.builder.apply(Function::kEq, {lift(cx, position), candidate}));
}

// In a loop that changes an array, making its padded form each time might cost more than the loads.
ir::Values load_scalars(Context& cx, ir::Values vectors, ValueId position, int64_t length) {
  ir::Builder& b = cx.builder;
  const PaddedPlaces::Place* place = cx.padded_places.find(position, length);
  const auto is_cheap = [&](ValueId dense) { return b.depth(dense) == 0 || has_padded_form(b, dense, place->padding); };
  if (place && std::ranges::all_of(vectors, is_cheap)) {
    for (ValueId& vector : vectors) vector = padded_form(b, vector, place->padding);
    position = place->position;
  }
  return load_from(cx, std::move(vectors), position, {}, {});
}

Value load_plain(Context& cx, CellId memory, const Value& position, Condition known) {
  const Columns& columns = *cx.heap[memory].columns;
  if (const auto at = static_integer(cx, position)) {
    if (const auto item = columns.items.find(*at); item != columns.items.end()) return narrow(cx, item->second, known);
    if (columns.vectors.empty()) return zero_of(cx, columns.members[0]);
  } else {
    flush(cx, cx.heap.refine(memory));
  }
  return decode(cx, columns.members, load_scalars(cx, columns.vectors, lift(cx, position), cx.heap[memory].length));
}

void update_vectors(Context& cx, CellId memory, const std::function<ValueId(ValueId, size_t)>& update) {
  require_lane_local(cx, memory);
  note_write(cx, memory);
  look(cx, memory);
  Cell& cell = cx.heap.edit(memory);
  flush(cx, cell);
  cell.is_written = true;
  cell.columns->items.clear();
  for (size_t c = 0; ValueId& vector : cell.columns->vectors) vector = update(vector, c++);
}

}  // namespace

CellId make_memory(Context& cx, Object type, int64_t length, Objects members) {
  const Object eltype = cx.host.info(type).eltype;
  if (members.empty()) members = cx.host.info(type).members;
  if (const int64_t most = members.empty() ? limits::kBoxedElements : limits::kElements; length > most) {
    refuse(cx, fmt::format("an array of {} elements of type {}", length, cx.host.show(eltype)),
           fmt::format("The limit for that type is {}; only arrays of plain data can be large.", most));
  }
  Cell cell;
  cell.type = type;
  cell.length = length;
  if (members.empty()) cell.slots.resize(static_cast<size_t>(length));
  if (!members.empty()) cell.columns = Columns{std::move(members), {}, {}, {}};
  return allocate(cx, std::move(cell));
}

const ir::Values& flush(Context& cx, Cell& cell) {
  ir::Builder& b = cx.builder;
  Columns& columns = *cell.columns;
  if (columns.vectors.empty()) {
    for (const Element element : column_elements(cx, columns.members)) {
      const ir::Type type{element, {cell.length}};
      columns.vectors.push_back(cell.has_room() ? b.add(ir::Undefined{type}) : b.zeros(type));
    }
  }
  std::vector<int64_t> pending = std::exchange(columns.pending, {});
  std::ranges::sort(pending);
  pending.erase(std::unique(pending.begin(), pending.end()), pending.end());
  for (auto next = pending.begin(); next != pending.end();) {
    const int64_t start = *next;
    Values run;
    for (; next != pending.end() && *next == start + std::ssize(run); ++next) {
      // The vectors outlast the region that is being evaluated, so nothing that holds only within it can be assumed.
      run.push_back(narrow(cx, columns.items.at(*next), cell.born));
    }
    for (size_t c = 0; const ValueId part : stack_elements(cx, columns.members, run)) {
      ValueId& vector = columns.vectors[c++];
      vector = b.add(ir::Store{{1}}, {vector, b.integer(start), part, b.splat({Element::kI1, {std::ssize(run)}}, 1)});
    }
  }
  return columns.vectors;
}

Value pick(Context& cx, const Values& items, const Value& position, std::optional<CellId> memory) {
  if (const auto at = static_integer(cx, position))
    return *at >= 0 && *at < std::ssize(items) ? narrow(cx, items[static_cast<size_t>(*at)]) : Value();
  if (items.empty()) return {};
  Values narrowed = items;
  for (Value& item : narrowed) item = narrow(cx, item);
  const auto is_like_first = [&](const Value& item) {
    return !item.as<Choice>() && !item.as<Undefined>() && info_of(cx, item).is_bits &&
           type_of(cx, item) == type_of(cx, narrowed[0]);
  };
  if (std::ranges::all_of(narrowed, is_like_first)) {
    const Objects members = {type_of(cx, narrowed[0])};
    return decode(cx, members, load_from(cx, stack_elements(cx, members, narrowed), lift(cx, position), {}, {}));
  }
  prefer_static_position(cx, position, items.size(), memory, /*is_read=*/true);
  Value found = narrowed[0];
  for (size_t i = 1; i < items.size(); ++i) found = choose(cx, is_position(cx, position, i), narrowed[i], found);
  return found;
}

Value load_element(Context& cx, CellId memory, const Value& position) {
  const Cell& cell = look(cx, memory);
  if (cell.has_home) return call_rules(cx, "load_item", {home_of(cx, memory), plus(cx, position, integer(cx, 1), 0)});
  if (!cell.columns) {
    std::optional<Value> proxy = load_proxy(cx, memory, position);
    return proxy ? *std::move(proxy) : pick(cx, cell.slots, position, cx.heap.resolve(memory));
  }
  if (!cx.lanes.empty()) note_read(cx, memory, lift(cx, position));
  return load_plain(cx, memory, position, cx.guard);
}

void store_element(Context& cx, CellId memory, const Value& position, const Value& element) {
  const Cell& cell = look(cx, memory);
  if (cell.has_home) {
    call_rules(cx, "store_item!", {home_of(cx, memory), plus(cx, position, integer(cx, 1), 0), element});
    return;
  }
  const std::optional<int64_t> at = static_integer(cx, position);
  if (at && (*at < 0 || *at >= cell.length)) return;
  if (!cell.columns && at) return store_slot(cx, memory, static_cast<size_t>(*at), element);
  if (!cell.columns) {
    prefer_static_position(cx, position, cell.slots.size(), cx.heap.resolve(memory), /*is_read=*/false);
    for (size_t i = 0; i < cell.slots.size(); ++i) {
      const Scoped there(cx.guard, cx.conditions.both(cx.guard, is_position(cx, position, i)));
      if (cx.is_reachable()) store_slot(cx, memory, i, element);
    }
    return;
  }
  note_write(cx, memory);
  const Objects& members = cell.columns->members;
  const Value stored = narrow(cx, element);
  const std::optional<CellId> marks = marks_for_store(cx, memory);
  if (is_shared_by_lanes(cx, memory)) return defer_write(cx, memory, lift(cx, position), encode(cx, members, stored));
  const Condition condition = store_condition(cx, memory);
  if (!at) {
    return store_block(cx, memory, lift(cx, position), {}, encode(cx, members, stored), cx.conditions.emit(condition));
  }
  const Value old = condition == Condition::kAlways ? stored : load_plain(cx, memory, position, relevant(cx, cell));
  Cell& edited = cx.heap.edit(memory);
  edited.is_written = true;
  edited.columns->items[*at] = choose_lazily(cx, condition, stored, old);
  edited.columns->pending.push_back(*at);
  if (marks) store_element(cx, *marks, position, boolean(cx, true));
}

// In a lane, a load under a branch may be out of range in just those lanes that skip it.
ir::Values load_from(Context& cx, ir::Values vectors, ValueId offset, const ir::Dims& shape, const ir::Dims& strides) {
  const bool partial = !cx.lanes.empty() && cx.guard != cx.lanes.front()->entry;
  for (ValueId& vector : vectors) vector = cx.builder.add(ir::Load{shape, strides, partial}, {vector, offset});
  return vectors;
}

ir::Values load_block(Context& cx, CellId memory, ValueId offset, const ir::Dims& shape, const ir::Dims& strides) {
  look(cx, memory);
  note_read(cx, memory, std::nullopt);
  return load_from(cx, flush(cx, cx.heap.refine(memory)), offset, shape, strides);
}

void store_block(Context& cx, CellId memory, ValueId offset, const ir::Dims& strides, const ir::Values& tensors,
                 ValueId mask) {
  ir::Builder& b = cx.builder;
  update_vectors(cx, memory, [&](ValueId vector, size_t c) {
    return b.add(ir::Store{strides}, {vector, offset, tensors[c], b.broadcast(mask, b.type(tensors[c]).shape)});
  });
  if (const auto marks = marks_for_store(cx, memory)) {
    store_block(cx, *marks, offset, strides, {b.splat({Element::kI1, b.type(tensors[0]).shape}, 1)}, mask);
  }
}

void store_padded(Context& cx, CellId memory, const Padding& padding, ValueId offset, const ir::Dims& strides,
                  const ir::Values& tensors, ValueId mask) {
  ir::Builder& b = cx.builder;
  update_vectors(cx, memory, [&](ValueId dense, size_t c) {
    const ValueId padded = b.add(ir::Store{strides}, {padded_form(b, dense, padding), offset, tensors[c], mask});
    return dense_form(b, dense, padding, padded);
  });
  const Scoped rewriting(cx.is_rewriting, true);  // The elements that the mask leaves out are put back.
  marks_for_store(cx, memory);
}

void scatter_block(Context& cx, CellId memory, ValueId positions, const ir::Values& tensors) {
  update_vectors(cx, memory, [&](ValueId vector, size_t c) {
    return cx.builder.add(ir::Scatter{}, {vector, positions, tensors[c]});
  });
  if (const auto marks = marks_for_store(cx, memory)) {
    scatter_block(cx, *marks, positions, {cx.builder.splat({Element::kI1, cx.builder.type(positions).shape}, 1)});
  }
}

}  // namespace offload::eval
