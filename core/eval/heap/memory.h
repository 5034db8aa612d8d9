// The elements of a Memory, at positions counted from 0. Bounds are the caller's business.
#pragma once

#include "core/eval/values/context.h"

namespace offload::eval {

// `members` are the types of plain data that the elements are limited to; by default, those of the type.
CellId make_memory(Context& cx, Object type, int64_t length, Objects members = {});

// An element that was never assigned is Undefined, or for plain data anything.
Value load_element(Context& cx, CellId memory, const Value& position);
void store_element(Context& cx, CellId memory, const Value& position, const Value& element);

// One of a list of values, by a position that is within it. They may be those of a `memory`.
Value pick(Context& cx, const Values& items, const Value& position, std::optional<CellId> memory = std::nullopt);

// For a Memory with columns, a tensor for each: the elements at offset + sum(strides * i), for i within `shape`.
ir::Values load_block(Context& cx, CellId memory, ir::ValueId offset, const ir::Dims& shape, const ir::Dims& strides);
// The same for any vectors.
ir::Values load_from(Context& cx, ir::Values vectors, ir::ValueId offset, const ir::Dims& shape,
                     const ir::Dims& strides);
// Stores them where the i1 tensor or scalar `mask` is true. The guard is not applied: see store_condition.
void store_block(Context& cx, CellId memory, ir::ValueId offset, const ir::Dims& strides, const ir::Values& tensors,
                 ir::ValueId mask);
void scatter_block(Context& cx, CellId memory, ir::ValueId positions, const ir::Values& tensors);
// As `store_block`, at positions in the padded form of an Array that starts where the Memory does; see padding.h.
void store_padded(Context& cx, CellId memory, const Padding& padding, ir::ValueId offset, const ir::Dims& strides,
                  const ir::Values& tensors, ir::ValueId mask);

// The vectors of a cell with columns, with every pending item in them.
const ir::Values& flush(Context& cx, Cell& cell);

}  // namespace offload::eval
