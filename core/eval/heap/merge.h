// Where paths meet, their values become one.
//
// Values of one *kind* are blended: scalars of one type by a select, immutable objects of one type field by field, and
// mutable objects that never exist together by sharing a cell. Values of different kinds become a Choice, which is
// split again only where something has to know which it is. So there is one state for each statement, and small
// Unions need nothing more.
#pragma once

#include <functional>

#include "core/eval/values/context.h"

namespace offload::eval {

bool is_identical(Context& cx, const Value& a, const Value& b);
// Whether two values that are not Choices can be blended without changing the heap.
bool is_same_kind(Context& cx, const Value& a, const Value& b);
// Whether one cell could stand for both: they have one type and one shape.
bool is_same_shape(Context& cx, CellId a, CellId b);

// Where the value is not Undefined.
Condition when_defined(Context& cx, const Value& value);

Value choose(Context& cx, Condition condition, const Value& yes, const Value& no);
// The same, but with nothing blended yet, so that `narrow` can still tell the two apart.
Value choose_lazily(Context& cx, Condition condition, const Value& yes, const Value& no);

// The value of whichever path is taken, and the condition that one is. No two paths may overlap.
Alternative merge(Context& cx, const Alternatives& paths);
// The same for as many of the first as have a few kinds of value between them, which it removes from `paths`.
Alternative merge_some(Context& cx, std::span<const Alternative>& paths);

// The value, given that `known` holds.
Value narrow(Context& cx, const Value& value, Condition known);
inline Value narrow(Context& cx, const Value& value) { return narrow(cx, value, cx.guard); }

// Evaluates `use` for each possible alternative of the value, under its condition, and merges the outcomes.
Value split(Context& cx, const Value& value, const std::function<Value(const Value&)>& use);
// The same for every combination of the alternatives of several values.
Value split(Context& cx, Values values, const std::function<Value(const Values&)>& use);

}  // namespace offload::eval
