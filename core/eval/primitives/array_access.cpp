#include "core/eval/primitives/array_access.h"

#include <utility>

#include "core/eval/control/specialize.h"
#include "core/eval/heap/cells.h"
#include "core/eval/heap/memory.h"
#include "core/eval/heap/merge.h"

namespace offload::eval {
namespace {

using ir::Dims;
using ir::ValueId;

Value ref_of(Context& cx, const Value& array) { return load_slot(cx, array.as<Reference>()->cell, 0); }

}  // namespace

Dims shape_of(Context& cx, const Value& array) {
  return require_dims(cx, load_slot(cx, array.as<Reference>()->cell, 1), "the size of an array");
}

void for_each_memory(Context& cx, const Value& ref, const std::function<void(CellId, const Value&)>& use) {
  split(cx, field_of(cx, ref, 1), [&](const Value& memory) {
    use(memory.as<Reference>()->cell, field_of(cx, ref, 0));
    return Value();
  });
}

ir::Values read_from(Context& cx, const Value& ref, const Dims& shape) {
  ir::Values tensors;
  const Condition known = cx.guard;
  for_each_memory(cx, ref, [&](CellId memory, const Value& offset) {
    const ir::Values part = load_block(cx, memory, lift(cx, offset), shape, ir::dense_strides(shape));
    if (tensors.empty()) tensors = part;
    const ValueId here = cx.conditions.emit(cx.conditions.given(cx.guard, known));
    for (size_t c = 0; c < part.size(); ++c) tensors[c] = cx.builder.select(here, part[c], tensors[c]);
  });
  return tensors;
}

void write_from(Context& cx, const Value& ref, ir::Values tensors) {
  for (ValueId& tensor : tensors) tensor = cx.builder.flatten(tensor);
  for_each_memory(cx, ref, [&](CellId memory, const Value& offset) {
    store_block(cx, memory, lift(cx, offset), {1}, tensors, cx.conditions.emit(store_condition(cx, memory)));
  });
}

ir::Values read_columns(Context& cx, const Value& array) {
  return read_from(cx, ref_of(cx, array), shape_of(cx, array));
}
ValueId read_array(Context& cx, const Value& array) { return read_columns(cx, array).at(0); }

Value fill(Context& cx, const Value& array, ir::Values tensors) {
  write_from(cx, ref_of(cx, array), std::move(tensors));
  return array;
}

}  // namespace offload::eval
