// Making, reading and writing mutable objects under the current guard. Elements of a Memory are in memory.h.
#pragma once

#include "core/eval/values/context.h"

namespace offload::eval {

// The cell, with its contents filled in if it is an input.
const Cell& look(Context& cx, CellId id);

// Whether it is an object that the compiled function was given, or stands in for one.
bool is_callers(const Context& cx, CellId id);

// The object that a cell is to the program, which differs for a twin.
CellId original_of(const Context& cx, CellId id);

CellId allocate(Context& cx, Cell cell);
Value make_object(Context& cx, Object type, Values fields);

// The paths on which a cell's contents can still be seen.
Condition relevant(Context& cx, const Cell& cell);
// When a store to the cell must take effect, as simply as that can be said.
Condition store_condition(Context& cx, CellId id);

Value load_slot(Context& cx, CellId id, size_t index);
void store_slot(Context& cx, CellId id, size_t index, const Value& value);
// To the cell itself, even if the object has moved to a home.
void store_own_slot(Context& cx, CellId id, size_t index, const Value& value);

// Notes that a cell of this age can now reach the value.
void expose(Context& cx, const Value& value, uint32_t age);
void for_each_reference(const Value& value, const std::function<void(CellId)>& visit);

// All of a cell's slots, or all of its vectors, as the fields of a Struct: the form in which paths and iterations merge
// it.
Value contents(Context& cx, CellId id);
Value contents(Context& cx, Cell& cell);
void set_contents(Context& cx, CellId id, const Value& all);

// A deep copy that later stores do not affect. An outline has only the types and sizes of the arrays that the function
// made, and shares the caller's objects. Either kind also shares those that `is_shared` picks.
enum class Copy : uint8_t { kFull, kOutline };
using IsShared = std::function<bool(CellId)>;
Value snapshot(Context& cx, const Value& value, Copy how, const IsShared& is_shared = nullptr);

// A real object that nothing else refers to, as a value.
Value adopt(Context& cx, Object object);

}  // namespace offload::eval
