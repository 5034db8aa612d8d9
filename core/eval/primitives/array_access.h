// Whole Arrays of plain data as tensors. There is one tensor, a *column*, for each number in an element.
#pragma once

#include <functional>

#include "core/eval/values/context.h"
#include "core/eval/values/objects.h"

namespace offload::eval {

ir::Dims shape_of(Context& cx, const Value& array);

// Calls `use` with each memory that a ref may point into, under its condition, and the offset.
void for_each_memory(Context& cx, const Value& ref, const std::function<void(CellId, const Value&)>& use);

// The elements from a MemoryRef on.
ir::Values read_from(Context& cx, const Value& ref, const ir::Dims& shape);
void write_from(Context& cx, const Value& ref, ir::Values tensors);

ir::Values read_columns(Context& cx, const Value& array);
ir::ValueId read_array(Context& cx, const Value& array);  // of one column
// Returns the array.
Value fill(Context& cx, const Value& array, ir::Values tensors);

}  // namespace offload::eval
