// Looking into values and making them. None of these takes a Choice.
#pragma once

#include <optional>
#include <span>

#include "core/eval/values/context.h"

namespace offload::eval {

using Arguments = std::span<const Value>;

Object type_of(Context& cx, const Value& value);
const TypeInfo& info_of(Context& cx, const Value& value);
bool is_instance(Context& cx, const Value& value, Object type);

Value boolean(Context& cx, bool truth);
Value boolean(Context& cx, Condition truth);
Value integer(Context& cx, int64_t number);
std::optional<int64_t> static_integer(Context& cx, const Value& value);     // of an Int
Value plus(Context& cx, const Value& a, const Value& b, int64_t constant);  // of Ints, wrapping

// A scalar as an IR value, and back. An IR constant comes back Static.
ir::ValueId lift(Context& cx, const Value& scalar);
Value scalar(Context& cx, Object type, ir::ValueId id);
Condition truth_of(Context& cx, const Value& flag);

// Immutable objects with fields. The fields of `make_struct` may be Choices, and are not checked.
Value make_struct(Context& cx, Object type, Values fields);
size_t field_count(Context& cx, const Value& aggregate);
Value field_of(Context& cx, const Value& aggregate, size_t index);
Values fields_of(Context& cx, const Value& aggregate);

// Removes the first of a flat list of IR values, and returns it.
inline ir::ValueId take(std::span<const ir::ValueId>& in) { return std::exchange(in, in.subspan(1)).front(); }

// Plain data, as the scalars in it, in order.
void append_scalars(Context& cx, const Value& data, ir::Values& out);
Value take_scalars(Context& cx, Object bits_type, std::span<const ir::ValueId>& in);
Value zero_of(Context& cx, Object bits_type);

// Whether a real object can be held as a Static.
bool is_inert(Context& cx, Object object);

}  // namespace offload::eval
