// Vectors of objects that grow, or that are indexed by run-time data: adjacency lists, histories, particles.
//
// The evaluator cannot tell one of a run-time number of objects from another. So an object that is stored in such a
// vector *moves* into a *pool*, where it is a number, and its fields and elements are entries in arrays of plain data.
// Its cell then has a *home*, to which all uses of it are sent on, so every alias sees every change. Reading the vector
// gives a new cell with the same home. The vector's own Memory has a home too, which is the column of those numbers.
//
// Pools and columns are ordinary Julia objects, in src/rules/pools. The host packs an input into them before each run,
// and makes objects from them afterwards.
#pragma once

#include "core/eval/values/context.h"

namespace offload::eval {

// Makes a pool for each type that has been decided on. They have to be older than every loop.
void make_pools(Context& cx);
// That for objects of a type. May throw Restart.
Value pool_of(Context& cx, Object type);

// Gives a new mutable object the slot for a home, if its type has a pool.
void prepare_home(Context& cx, Cell& cell);
// `nothing` while it has not moved.
Value home_of(Context& cx, CellId id);
// May throw Restart.
void move_home(Context& cx, CellId id, const Value& home);
// A new cell for what is at a home.
Value stand_for(Context& cx, Object type, const Value& home);

// Refuses if the object is an Array whose elements have moved with another.
void require_elements(Context& cx, CellId id, const Value& first_field);

// Whether objects of a type can move into a pool, and whether those in a Memory can.
bool has_columns(Context& cx, Object type);
bool can_pool(Context& cx, CellId memory);
// Moves them there. The Memory is a new one or an unread input, and its owner has it in that slot.
void pool_elements(Context& cx, CellId memory, CellId owner, size_t slot);

// Refuses what the binder would: inputs that share an object which has been packed, if that matters.
void require_packed_apart(Context& cx);

// Whether two different cells have one home.
Value have_same_home(Context& cx, CellId a, CellId b);

}  // namespace offload::eval
