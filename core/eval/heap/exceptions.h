// Throwing, in the program under evaluation. An exception is a value with a condition, and ends its path.
// On its way out it is within a *Raised*, a struct that also has the number of its stack among the context's Traces.
#pragma once

#include <string_view>

#include "core/eval/values/context.h"

namespace offload::eval {

Value make_raised(Context& cx, const Value& exception, const Value& trace);
Value exception_of(Context& cx, const Value& raised);
Value trace_of(Context& cx, const Value& raised);

// These return the value of a call that does not return.
Value raise(Context& cx, const Value& exception);
Value raise_again(Context& cx, const Value& raised);
Value raise_new(Context& cx, Object type, Values fields);
Value raise_type_error(Context& cx, std::string_view function, Object expected, const Value& got);
Value raise_bounds_error(Context& cx, const Value& collection, const Value& index);
Value raise_undefined(Context& cx, Object name, Object scope);
Value raise_method_error(Context& cx, std::span<const Value> call);

// Narrows the guard to where `holds` does, after evaluating `fail` for the other paths. False if none is left.
bool check(Context& cx, Condition holds, const std::function<Value()>& fail);
// The value, on the paths where it is defined.
Value check_defined(Context& cx, const Value& value, const std::function<Value()>& fail);

// For where the arms of a branch have joined, with the position of the first exception that they threw. The guard then
// says which arm was taken and that its checks held, and the guards of many such branches would multiply. So once it is
// large, each of those exceptions gets a Bool of its own, and the guard only says that none of them is set.
void flatten_guard(Context& cx, size_t from);

// Takes the exceptions from position `from` on off the context, for a `catch`. It leaves those of a run that gives up.
Alternatives take_catchable(Context& cx, size_t from);

}  // namespace offload::eval
