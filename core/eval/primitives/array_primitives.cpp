// The primitives that work on whole Arrays of plain data. Those that compute one are given it to fill.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/eval/control/call.h"
#include "core/eval/control/lanes.h"
#include "core/eval/control/specialize.h"
#include "core/eval/heap/cells.h"
#include "core/eval/heap/memory.h"
#include "core/eval/heap/merge.h"
#include "core/eval/primitives/array_access.h"
#include "core/eval/primitives/collectives.h"
#include "core/eval/primitives/primitives.h"
#include "core/eval/primitives/routines.h"

namespace offload::eval {
namespace {

using ir::Dims;
using ir::ValueId;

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
    write_from(cx, in[0], read_from(cx, in[1], {count}));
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
  const CellId id = cx.heap.resolve(in[0].as<Reference>()->cell);
  return integer(cx, cx.heap[id].has_home ? 0 : static_cast<int64_t>(id));  // Any two of those may be one object.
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

// Sets an op's attributes from Julia values, one after another.
class AttributeReader {
 public:
  AttributeReader(Context& cx, std::string_view op, Values values) : cx_(cx), op_(op), values_(std::move(values)) {}

  template <class T>
  void operator()(std::string_view key, T& attribute) {
    const Value& value = values_.at(taken_++);
    const std::string role = fmt::format("the `{}` of a {}", key, op_);
    if constexpr (std::is_same_v<T, Dims>) {
      attribute = require_dims(cx_, value, role);
    } else if constexpr (std::is_integral_v<T>) {
      attribute = static_cast<T>(require_integer(cx_, value, role));
    } else if constexpr (std::is_same_v<T, ir::Function>) {
      attribute = function_of(cx_, value);
    } else if constexpr (std::is_same_v<T, ir::Element>) {
      attribute = cx_.host.info(value.object()).element;
    } else {
      throw ir::Error(role + " cannot come from Julia");
    }
  }

 private:
  Context& cx_;
  std::string_view op_;
  Values values_;
  size_t taken_ = 0;
};

// Elements that hold several numbers get an op for each.
Value apply_op(Context& cx, Arguments in) {
  const std::string name = cx.host.show(in[1].object());
  ir::Kind kind = ir::kind_named(name).value();
  std::visit([&](auto& op) { op.attributes(op, AttributeReader(cx, name, fields_of(cx, in[2]))); }, kind);
  std::vector<ir::Values> operands;  // by column
  for (const Value& array : in.subspan(3)) {
    const ir::Values columns = read_columns(cx, array);
    operands.resize(columns.size());
    for (size_t c = 0; c < columns.size(); ++c) operands[c].push_back(columns[c]);
  }
  ir::Values results;
  for (const ir::Values& column : operands) results.push_back(note_site(cx, cx.builder.add(kind, column)));
  return fill(cx, in[0], std::move(results));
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
    {"op!", apply_op},
    {"recast!", recast},
    {"routine!", call_routine},
    {"collective!", call_collective},
    {"stack_lanes", stack_lanes},
    {"pack_bits!", pack_bits},
    {"read_bit", read_bit},
});

}  // namespace

std::span<const Primitive> array_primitives() { return kArrayPrimitives; }

}  // namespace offload::eval
