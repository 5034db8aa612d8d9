// The last resort when a value must be known at compile time: making the integer inputs that it depends on part of
// the signature, and unrolling the loops that compute it.
#pragma once

#include <string_view>

#include "core/eval/values/context.h"

namespace offload::eval {

// The value as a real object, or a refusal that names it as `role`. May throw Restart.
Object require_static(Context& cx, const Value& value, std::string_view role);
int64_t require_integer(Context& cx, const Value& value, std::string_view role);
ir::Dims require_dims(Context& cx, const Value& tuple, std::string_view role);

// What those throw if they cannot.
Refusal needs_static(const Context& cx, ir::ValueId id, std::string_view role);

// Whether an IR value can be made static, without unrolling a loop in a program that has room.
bool can_specialize(Context& cx, ir::ValueId id);

// Takes the decisions that would make an IR value static, if any can, and says whether one was new.
bool specialize(Context& cx, ir::ValueId id);

}  // namespace offload::eval
