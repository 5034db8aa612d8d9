// Making tuples and structs of values that may be Choices, or of the wrong types.
#pragma once

#include <string_view>

#include "core/eval/values/context.h"
#include "core/eval/values/objects.h"

namespace offload::eval {

Value tuple_of(Context& cx, Arguments items);
// As `new` does.
Value instantiate(Context& cx, Object type, Values fields);
// The value, on the paths where it is of the type; the others throw a TypeError.
Value assert_type(Context& cx, const Value& value, Object type, std::string_view where);

}  // namespace offload::eval
