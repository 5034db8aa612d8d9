// The functions of Offload.Primitives, with which rules are written. src/primitives.jl says what each one does.
#pragma once

#include <span>
#include <string_view>

#include "core/eval/values/context.h"
#include "core/eval/values/objects.h"

namespace offload::eval {

struct Primitive {
  std::string_view name;
  Value (*run)(Context&, Arguments);
};

std::span<const Primitive> array_primitives();
std::span<const Primitive> derivative_primitives();
std::span<const Primitive> room_primitives();
std::span<const Primitive> host_primitives();
std::span<const Primitive> task_primitives();
std::span<const Primitive> size_primitives();

// The arguments are not Choices, and match the primitive's signature.
Value call_primitive(Context& cx, std::string_view name, Arguments arguments);

// The function that a Symbol names.
ir::Function function_of(Context& cx, const Value& symbol);

}  // namespace offload::eval
