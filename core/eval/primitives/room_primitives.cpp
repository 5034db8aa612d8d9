// The primitives for memory whose length has no static bound, and for objects that move into pools.
#include <array>

#include "core/eval/control/specialize.h"
#include "core/eval/heap/cells.h"
#include "core/eval/heap/homes.h"
#include "core/eval/heap/room.h"
#include "core/eval/primitives/primitives.h"

namespace offload::eval {
namespace {

CellId cell_in(const Value& object) { return object.as<Reference>()->cell; }

Value ask_room(Context& cx, Arguments in) {
  const ir::ValueId cause = lift(cx, in[0]);
  Refusal refusal = needs_static(cx, cause, cx.host.show(in[1].object()));
  const Site site = in.size() > 2 ? cx.heap[cell_in(in[2])].site : Site::kNone;
  if (in.size() > 2 && cx.heap[cell_in(in[2])].is_shared) {
    // Julia would give it other memory, and so end the sharing.
    refusal.construct = "growing a vector that shares its elements with a `reshape`, by a run-time amount";
    refusal.hint = "Grow a `copy` of it.";
    throw Refusal(refusal);
  }
  if (in.size() > 2 && site == Site::kNone) throw Refusal(refusal);
  ask_for_room(cx, site, cause, std::move(refusal));
  return Static{cx.known.nothing};
}

Value set_length(Context& cx, Arguments in) {
  store_slot(cx, cell_in(in[0]), 0, in[1]);
  return in[0];
}

Value set_home(Context& cx, Arguments in) {
  move_home(cx, cell_in(in[0]), in[1]);
  return in[1];
}

constexpr auto kRoomPrimitives = std::to_array<Primitive>({
    {"can_specialize", [](Context& cx, Arguments in) { return boolean(cx, can_specialize(cx, lift(cx, in[0]))); }},
    {"ask_room", ask_room},
    {"roomy_memory",
     [](Context& cx, Arguments in) { return Value(Reference{make_roomy_memory(cx, in[0].object(), in[1])}); }},
    {"has_room", [](Context& cx, Arguments in) { return boolean(cx, cx.heap[cell_in(in[0])].has_room()); }},
    {"capacity", [](Context& cx, Arguments in) { return integer(cx, cx.heap[cell_in(in[0])].length); }},
    {"set_length!", set_length},
    {"is_last_room", [](Context& cx, Arguments /*in*/) { return boolean(cx, is_last_room(cx)); }},
    {"pools_arrays", [](Context& cx, Arguments /*in*/) { return boolean(cx, cx.pools_arrays); }},
    {"pool", [](Context& cx, Arguments in) { return pool_of(cx, in[0].object()); }},
    {"home", [](Context& cx, Arguments in) { return home_of(cx, cell_in(in[0])); }},
    {"set_home!", set_home},
    {"stand_for", [](Context& cx, Arguments in) { return stand_for(cx, in[0].object(), in[1]); }},
});

}  // namespace

std::span<const Primitive> room_primitives() { return kRoomPrimitives; }

}  // namespace offload::eval
