// Julia stores an array of structs element by element, and the evaluator column by column. Arrays cross the boundary
// in Julia's layout, so that nothing is copied on the host, and the program converts them.
#pragma once

#include "core/eval/values/context.h"

namespace offload::eval {

// The scalars in plain data, in order.
struct Leaf {
  ir::Element element = ir::Element::kI1;
  int64_t offset = 0;  // in bytes
};
std::vector<Leaf> leaves_of(Host& host, Object bits_type);

// The tensor type whose bytes are those of `length` elements.
ir::Type transfer_type(Host& host, Object eltype, int64_t length);

ir::Values to_columns(Context& cx, Object eltype, ir::ValueId transferred);
ir::ValueId from_columns(Context& cx, Object eltype, std::span<const ir::ValueId> columns, int64_t length);

}  // namespace offload::eval
