#include "core/eval/heap/room.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "core/eval/heap/cells.h"
#include "core/eval/heap/homes.h"
#include "core/eval/heap/inputs.h"
#include "core/eval/heap/lane_accesses.h"
#include "core/eval/heap/memory.h"
#include "core/eval/values/limits.h"
#include "core/eval/values/objects.h"

namespace offload::eval {
namespace {

// The first program has room for twice its largest input, within these bounds.
constexpr int64_t kLeastRoom = int64_t{1} << 16;
constexpr int64_t kMostGuessedRoom = int64_t{1} << 20;
constexpr int64_t kRoomForDerivatives = 16;  // a divisor

int64_t room_for(int64_t length) { return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(2 * length))); }

// The Memory that a field is, or points into.
std::optional<CellId> held_memory(Context& cx, const Value& field) {
  if (const auto* ref = field.as<Struct>(); ref && info_of(cx, field).category == Category::kMemoryRef)
    return held_memory(cx, ref->fields[1]);
  const auto* object = field.as<Reference>();
  return object && info_of(cx, field).category == Category::kMemory ? std::optional(object->cell) : std::nullopt;
}

// No loop can be carrying the Memory, since it is new or is an input that has not been used.
void enlarge(Context& cx, Cell& memory) {
  const int64_t room = memory.input ? cx.decisions.room : room_size(cx);
  if (memory.length > room) {
    if (is_last_room(cx)) {
      refuse(cx, fmt::format("growing an array of more than {} elements", room), "Allocate its final size first.");
    }
    cx.decisions.room = std::min(room_for(memory.length) * (cx.decisions.room / room), limits::kRoom);
    throw Restart{};
  }
  ir::Builder& b = cx.builder;
  for (ir::ValueId& vector : memory.columns->vectors) {
    const ir::ValueId unused = b.add(ir::Undefined{{b.type(vector).element, {room}}});
    const ir::ValueId everywhere = b.splat({ir::Element::kI1, {memory.length}}, 1);
    vector = memory.length == 0 ? unused : b.add(ir::Store{{1}}, {unused, b.integer(0), vector, everywhere});
  }
  memory.slots = {integer(cx, std::exchange(memory.length, room))};
}

void give_room(Context& cx, CellId memory, CellId owner, size_t slot) {
  const Cell& cell = cx.heap[memory];
  if (cell.has_room() || cell.has_home) return;
  if (!cx.lanes.empty() && !cell.input) refuse_lanes(cx);
  if (cx.pools_arrays && !cell.input && cx.host.info(cx.heap[owner].type).is_array &&
      has_columns(cx, cx.heap[owner].type)) {
    call_rules(cx, "as_pooled", {Reference{owner}});
    return;
  }
  if (can_pool(cx, memory)) return pool_elements(cx, memory, owner, slot);
  if (cx.host.info(cell.type).members.size() != 1 || !look(cx, memory).columns) return;
  enlarge(cx, cx.heap.refine(memory));
  if (!cell.input) return;
  cx.table.inputs[*cell.input].is_exclusive = true;
  replace_on_host(cx, owner, slot);
}

}  // namespace

int64_t room_size(Context& cx) {
  grant_room(cx, Site::kNone);
  return cx.decisions.room / (cx.derivative_order > 0 ? kRoomForDerivatives : 1);
}

bool is_last_room(const Context& cx) { return cx.decisions.room >= limits::kRoom || !cx.decisions.may_give_up; }

void forbid_giving_up(Context& cx) {
  Decisions& decisions = cx.decisions;
  if (!std::exchange(decisions.may_give_up, false)) return;
  decisions.least_room = std::max(decisions.least_room, limits::kRoomOfOneRun);
  if (decisions.room > 0) decisions.room = std::max(decisions.room, decisions.least_room);
  throw Restart{};
}

bool grant_room(Context& cx, Site site) {
  Decisions& decisions = cx.decisions;
  const bool is_first = decisions.room == 0;
  if (is_first) {
    decisions.room = std::clamp(decisions.least_room, kLeastRoom, limits::kRoom);
    for (const Input& input : cx.table.inputs)
      decisions.room = std::max(decisions.room, std::min(room_for(input.length), kMostGuessedRoom));
  }
  return (site != Site::kNone && decisions.roomy.insert(site).second) || is_first;
}

void ask_for_room(Context& cx, Site site, ir::ValueId cause, Refusal refusal) {
  if (cx.decisions.roomy.contains(site)) throw Refusal(std::move(refusal));
  const int depth = cx.builder.depth(cause);
  // A program that has room already has little to gain from static sizes, except in a walk over objects.
  const bool may_unroll = depth > 0 && cx.unrollable[static_cast<size_t>(depth) - 1];
  if (may_unroll && (cx.decisions.room == 0 || refusal.walked)) {
    refusal.room = site;
    throw Refusal(std::move(refusal));
  }
  grant_room(cx, site);
  if (site != Site::kNone) throw Restart{};
}

CellId make_roomy_memory(Context& cx, Object type, const Value& length) {
  if (!cx.lanes.empty()) refuse_lanes(cx);
  const CellId memory = make_memory(cx, type, room_size(cx));
  cx.heap.edit(memory).slots = {length};
  return memory;
}

Value memory_length(Context& cx, CellId memory) {
  const Cell& cell = cx.heap[memory];
  if (cell.has_home) return call_rules(cx, "column_length", {home_of(cx, memory)});
  return cell.has_room() ? load_slot(cx, memory, 0) : integer(cx, cell.length);
}

void claim_memory(Context& cx, CellId owner) {
  Cell& cell = cx.heap.refine(owner);
  for (size_t i = 0; i < cell.slots.size(); ++i) {
    const std::optional<CellId> memory = held_memory(cx, cell.slots[i]);
    if (!memory) continue;
    if (cell.site == Site::kNone) cell.site = cell.input ? site_of_input(cx, *cell.input) : current_site(cx);
    Cell& held = cx.heap.refine(*memory);
    const bool is_taken = held.site != Site::kNone;
    held.is_shared |= is_taken;
    if (!is_taken) held.site = cell.site, held.owners.emplace();
    if (held.owners) held.owners->push_back(owner);
    if (cell.input && is_taken && (held.has_room() || held.has_home || cx.decisions.roomy.contains(cell.site))) {
      refuse(cx, "growing an input that shares its elements with another, or indexing its objects by run-time data",
             "Pass a `copy` of one of them.");
    }
    if (!is_taken && cx.decisions.roomy.contains(cell.site)) give_room(cx, *memory, owner, i);
  }
}

void note_owner(Context& cx, CellId owner, const Value& field) {
  if (cx.heap[owner].site == Site::kNone) return;
  for_each_reference(field, [&](CellId id) {
    Cell& held = cx.heap.refine(id);
    if (held.site == Site::kNone && cx.host.info(held.type).category == Category::kMemory)
      held.site = cx.heap[owner].site;
  });
}

}  // namespace offload::eval
