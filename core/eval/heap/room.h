// Memory whose length has no static bound, as that of a vector which a loop grows or of a Dict.
//
// Such a Memory gets *room*: columns of one static length for the whole program, of which it uses as many as a run-time
// length says. Code that works on it runs as loops over that length, so spare room costs nothing but addresses. A run
// that needs more gives up, and the host makes it again with a program that has more.
//
// A Memory that grows must have its room from the start, since exchanging it under a branch would take a select over
// all of it. So the decision is about the *site* of its owner, the Array or Dict, and evaluation starts again.
#pragma once

#include "core/eval/values/context.h"

namespace offload::eval {

// The elements that new room has. Code that is differentiated gets less, since its backward pass clears all of it.
int64_t room_size(Context& cx);
bool is_last_room(const Context& cx);

// For a program with an effect that cannot be repeated. It gets all its room at once. May throw Restart.
void forbid_giving_up(Context& cx);

// Decides that there is room, and that the object from a site has it. Returns whether that is new.
bool grant_room(Context& cx, Site site);

// For where the run-time value `cause` leaves no other way. If unrolling a loop would make it static, that comes first:
// this throws a Refusal, and the loop grants the room if it proves long. Otherwise it throws Restart, unless the site
// is kNone, which stands for a new array. `refusal` says what is wrong if there can be no room.
void ask_for_room(Context& cx, Site site, ir::ValueId cause, Refusal refusal);

CellId make_roomy_memory(Context& cx, Object type, const Value& length);
Value memory_length(Context& cx, CellId memory);

// For a new object, or an input that has been read. If it holds a Memory, that is given its site, and room if so
// decided.
void claim_memory(Context& cx, CellId owner);
// The same site for a Memory that an owner has come to hold since.
void note_owner(Context& cx, CellId owner, const Value& field);

}  // namespace offload::eval
