// The primitives that work on whole Arrays of plain data. Those that compute one are given it to fill.
#include <algorithm>
#include <array>

#include "core/eval/control/call.h"
#include "core/eval/control/lanes.h"
#include "core/eval/control/specialize.h"
#include "core/eval/heap/cells.h"
#include "core/eval/heap/memory.h"
#include "core/eval/heap/merge.h"
#include "core/eval/primitives/primitives.h"

namespace offload::eval {
namespace {

using ir::Dims;
using ir::ValueId;

Dims shape_of(Context& cx, const Value& array) {
  return require_dims(cx, load_slot(cx, array.as<Reference>()->cell, 1), "the size of an array");
}

// Calls `use` with each memory that a ref may point into, under its condition, and the offset.
void for_each_memory(Context& cx, const Value& ref, const std::function<void(CellId, const Value&)>& use) {
  split(cx, field_of(cx, ref, 1), [&](const Value& memory) {
    use(memory.as<Reference>()->cell, field_of(cx, ref, 0));
    return Value();
  });
}

ir::Values read(Context& cx, const Value& ref, const Dims& shape) {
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

void write(Context& cx, const Value& ref, ir::Values tensors) {
  for (ValueId& tensor : tensors) tensor = cx.builder.flatten(tensor);
  for_each_memory(cx, ref, [&](CellId memory, const Value& offset) {
    store_block(cx, memory, lift(cx, offset), {1}, tensors, cx.conditions.emit(store_condition(cx, memory)));
  });
}

Value ref_of(Context& cx, const Value& array) { return load_slot(cx, array.as<Reference>()->cell, 0); }
ir::Values read_columns(Context& cx, const Value& array) { return read(cx, ref_of(cx, array), shape_of(cx, array)); }
ValueId read_array(Context& cx, const Value& array) { return read_columns(cx, array).at(0); }

Value fill(Context& cx, const Value& array, ir::Values tensors) {
  write(cx, ref_of(cx, array), std::move(tensors));
  return array;
}

// The tuples of an Ops.Window.
ir::Window window_of(Context& cx, const Value& window) {
  const auto part = [&](size_t i) { return require_dims(cx, field_of(cx, window, i), "a window, stride or padding"); };
  return {part(0), part(1), part(2), part(3), part(4)};
}

// Whether the elements are better moved one by one: because they are objects, or to keep them static.
bool has_items(Context& cx, const Value& ref, int64_t count) {
  bool all = true;
  for_each_memory(cx, ref, [&](CellId memory, const Value& offset) {
    const std::optional<Columns>& columns = look(cx, memory).columns;
    all &= !columns || (offset.object() && std::ssize(columns->items) >= count) || columns->members.size() > 1;
  });
  return all;
}

Value copy_elements(Context& cx, Arguments in) {
  const int64_t count = require_integer(cx, in[2], "the number of elements to copy");
  const auto at = [&](const Value& offset, int64_t i) { return plus(cx, offset, integer(cx, i), 0); };
  if (!has_items(cx, in[1], count)) {
    write(cx, in[0], read(cx, in[1], {count}));
    return in[0];
  }
  for_each_memory(cx, in[1], [&](CellId source, const Value& from) {
    Values items;
    for (int64_t i = 0; i < count; ++i) items.push_back(load_element(cx, source, at(from, i)));
    for_each_memory(cx, in[0], [&](CellId destination, const Value& to) {
      for (int64_t i = 0; const Value& item : items) store_element(cx, destination, at(to, i++), item);
    });
  });
  return in[0];
}

Value mixed_memory(Context& cx, Arguments in) {
  Objects members;
  for (const Value& member : fields_of(cx, in[2])) members.push_back(member.object());
  return Reference{make_memory(cx, in[0].object(), require_integer(cx, in[1], "the size of an array"), members)};
}

Value storage_id(Context& cx, Arguments in) {
  return integer(cx, static_cast<int64_t>(cx.heap.resolve(in[0].as<Reference>()->cell)));
}

Value reduce(Context& cx, Arguments in) {
  const Dims kept = shape_of(cx, in[0]);
  const Dims all = shape_of(cx, in[2]);
  ir::Reduce op{function_of(cx, in[1]), {}};
  for (size_t d = 0; d < all.size(); ++d) {
    if (d >= kept.size() || kept[d] != all[d]) op.dims.push_back(static_cast<int64_t>(d));
  }
  ir::Values columns = read_columns(cx, in[2]);
  for (ValueId& column : columns) column = cx.builder.add(op, {column});
  return fill(cx, in[0], std::move(columns));
}

Value scatter_reduce(Context& cx, Arguments in) {
  ir::Builder& b = cx.builder;
  const ValueId positions = b.apply(ir::Function::kSub, {read_array(cx, in[2]), b.integer(1)});
  ir::Values columns = read_columns(cx, in[0]);
  for (size_t c = 0; const ValueId values : read_columns(cx, in[3])) {
    columns[c] = note_site(cx, b.add(ir::ScatterReduce{function_of(cx, in[1])}, {columns[c], positions, values}));
    ++c;
  }
  const Scoped rewriting(cx.is_rewriting, true);  // The elements at other positions are only put back.
  return fill(cx, in[0], std::move(columns));
}

ir::Convolution convolution_of(Context& cx, Arguments in) {
  return {window_of(cx, in[3]), require_integer(cx, in[4], "the number of groups"),
          require_integer(cx, in[5], "whether to flip the kernel") == 0};
}

// Fills the first array with an op of the next two.
Value fill_with(Context& cx, Arguments in, const ir::Kind& op) {
  return fill(cx, in[0], {cx.builder.add(op, {read_array(cx, in[1]), read_array(cx, in[2])})});
}

Value multiply(Context& cx, Arguments in) { return fill_with(cx, in, ir::Dot{}); }
Value convolve(Context& cx, Arguments in) { return fill_with(cx, in, convolution_of(cx, in)); }

Value convolve_input(Context& cx, Arguments in) {
  return fill_with(cx, in, ir::ConvolutionInput{convolution_of(cx, in), shape_of(cx, in[0])});
}

Value convolve_filter(Context& cx, Arguments in) {
  return fill_with(cx, in, ir::ConvolutionFilter{convolution_of(cx, in)});
}

Value scatter_window(Context& cx, Arguments in) {
  return fill_with(cx, in, ir::WindowScatter{{function_of(cx, in[3]), window_of(cx, in[4])}});
}

Value reduce_window(Context& cx, Arguments in) {
  const ir::ReduceWindow op{function_of(cx, in[1]), window_of(cx, in[3])};
  ir::Values columns = read_columns(cx, in[2]);
  for (ValueId& column : columns) column = note_site(cx, cx.builder.add(op, {column}));
  return fill(cx, in[0], std::move(columns));
}

Value random_draw(Context& cx, Arguments in) {
  const Object memory = cx.host.info(type_of(cx, ref_of(cx, in[0]))).fields[1].type;
  const ir::RandomDraw op{shape_of(cx, in[0]).at(1), cx.host.info(cx.host.info(memory).eltype).element};
  return fill(cx, in[0], {cx.builder.add(op, {read_array(cx, in[1])})});
}

Value random_skip(Context& cx, Arguments in) {
  const ir::RandomSkip op{require_integer(cx, in[1], "the size of an array")};
  return fill(cx, in[0], {cx.builder.add(op, {read_array(cx, in[0])})});
}

Value stack_lanes(Context& cx, Arguments in) {
  Values allocation = {in[2]};
  const auto take_columns = [&](const Value& array) {
    const Value size = load_slot(cx, array.as<Reference>()->cell, 1);
    allocation.insert(allocation.end(),
                      {Static{type_of(cx, array)}, Static{require_static(cx, size, "the size of an array")}});
    return read_columns(cx, array);
  };
  const auto stacked = collect_from_lanes(cx, in[0], require_integer(cx, in[1], "a size"), take_columns);
  if (!stacked) return Static{cx.known.nothing};
  return cx.is_reachable() ? fill(cx, call(cx, allocation), *stacked) : Value();
}

Value pack_bits(Context& cx, Arguments in) {
  ir::Builder& b = cx.builder;
  const ValueId bits = b.flatten(read_array(cx, in[1]));
  const int64_t words = ir::product(shape_of(cx, in[0]));
  const ValueId spare = b.zeros({ir::Element::kI1, {words * 64 - b.type(bits).count()}});
  const ValueId padded = b.type(spare).count() == 0 ? bits : b.add(ir::Concatenate{0}, {bits, spare});
  return fill(cx, in[0], {b.add(ir::Bitcast{ir::Element::kI64}, {b.reshape(padded, {64, words})})});
}

Value read_bit(Context& cx, Arguments in) {
  ir::Builder& b = cx.builder;
  const ValueId bits = b.flatten(b.add(ir::Bitcast{ir::Element::kI1}, {read_array(cx, in[0])}));
  const ValueId position = b.apply(ir::Function::kSub, {lift(cx, in[1]), b.integer(1)});
  return scalar(cx, cx.known.bool_type, b.add(ir::Load{{}, {}, true}, {bits, position}));
}

constexpr auto kArrayPrimitives = std::to_array<Primitive>({
    {"copy_elements!", copy_elements},
    {"mixed_memory", mixed_memory},
    {"storage_id", storage_id},
    {"reduce!", reduce},
    {"scatter_reduce!", scatter_reduce},
    {"multiply!", multiply},
    {"convolve!", convolve},
    {"convolve_input!", convolve_input},
    {"convolve_filter!", convolve_filter},
    {"scatter_window!", scatter_window},
    {"reduce_window!", reduce_window},
    {"random_draw!", random_draw},
    {"random_skip!", random_skip},
    {"stack_lanes", stack_lanes},
    {"pack_bits!", pack_bits},
    {"read_bit", read_bit},
});

}  // namespace

std::span<const Primitive> array_primitives() { return kArrayPrimitives; }

}  // namespace offload::eval
