// The builtins that make objects, and that read and write their fields.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/eval/builtins/builtins.h"
#include "core/eval/control/call.h"
#include "core/eval/control/specialize.h"
#include "core/eval/heap/cells.h"
#include "core/eval/heap/exceptions.h"
#include "core/eval/heap/inputs.h"
#include "core/eval/heap/memory.h"
#include "core/eval/heap/merge.h"
#include "core/eval/heap/room.h"

namespace offload::eval {
namespace {

// The fields of Memory and MemoryRef that hold addresses.
constexpr size_t kMemoryPointer = 1;
constexpr size_t kMemoryRefPointer = 0;

// Where a static Symbol or Int key is among the fields.
std::optional<size_t> find_field(Context& cx, const TypeInfo& info, const Value& key) {
  if (const auto number = static_integer(cx, key)) {
    return *number >= 1 && *number <= std::ssize(info.fields) ? std::optional(static_cast<size_t>(*number - 1))
                                                              : std::nullopt;
  }
  const auto found = std::ranges::find(info.fields, key.object(), &Field::name);
  return found == info.fields.end() ? std::nullopt : std::optional(static_cast<size_t>(found - info.fields.begin()));
}

Value raise_no_field(Context& cx, const Value& object, const Value& key) {
  if (type_of(cx, key) == cx.known.int_type) return raise_bounds_error(cx, object, key);
  if (type_of(cx, key) != cx.known.symbol_type) return raise_type_error(cx, "getfield", cx.known.symbol_type, key);
  return raise_new(cx, cx.known.field_error, {Static{type_of(cx, object)}, key});
}

Value read_field(Context& cx, const Value& object, size_t index) {
  const Category category = info_of(cx, object).category;
  if ((category == Category::kMemory && index == kMemoryPointer) ||
      (category == Category::kMemoryRef && index == kMemoryRefPointer) ||
      (category == Category::kOpaque && !object.object())) {
    refuse(cx, fmt::format("the address of a {}", cx.host.show(type_of(cx, object))),
           "Code that works through pointers, such as a call to C, cannot run on the device. Use indexing.");
  }
  if (category == Category::kMemory) return memory_length(cx, object.as<Reference>()->cell);
  if (category == Category::kMutable) {
    Value field = load_slot(cx, object.as<Reference>()->cell, index);
    note_owner(cx, object.as<Reference>()->cell, field);
    return field;
  }
  if (category != Category::kOpaque) return field_of(cx, object, index);
  const Object field = cx.host.field(object.object(), index);
  return field ? import_literal(cx, field) : Value();
}

Value field_at_run_time(Context& cx, const BuiltinCall& call) {
  const auto count = std::ssize(info_of(cx, call[0]).fields);
  const ir::ValueId position = cx.builder.apply(ir::Function::kSub, {lift(cx, call[1]), cx.builder.integer(1)});
  const ir::ValueId inside = cx.builder.apply(ir::Function::kUlt, {position, cx.builder.integer(count)});
  const bool is_checked = call.size() < 3 || call.arguments.back().object() != cx.known.false_value;
  if (is_checked && !check(cx, cx.conditions.of(inside), [&] { return raise_bounds_error(cx, call[0], call[1]); }))
    return {};
  Values fields(static_cast<size_t>(count));
  for (size_t i = 0; i < fields.size(); ++i) fields[i] = read_field(cx, call[0], i);
  return pick(cx, fields, scalar(cx, cx.known.int_type, position));
}

// A program reads the caller's objects when it starts, and updates them when it ends.
void check_not_shared(Context& cx, const BuiltinCall& call, size_t order) {
  const auto* object = call[0].as<Reference>();
  if (call.size() <= order || !object || !cx.heap[object->cell].input) return;
  if (type_of(cx, call[order]) != cx.known.symbol_type || call[order].object() == cx.host.symbol("not_atomic")) return;
  if (cx.atomic_accesses.emplace(*cx.heap[object->cell].input, call[1].object(), order).second && cx.unrollable.empty())
    return;
  refuse(cx, "using an `@atomic` field more than once, as a loop does",
         "Other threads would not be heard until the program had ended. Keep this in Julia, and offload the work "
         "between.");
}

Value get_field(Context& cx, const BuiltinCall& call) {
  check_not_shared(cx, call, 2);
  if (type_of(cx, call[0]) == cx.known.module_type) {
    const Object name = require_static(cx, call[1], "a global's name");
    return check_defined(cx, import_global(cx, call[0].object(), name),
                         [&] { return raise_undefined(cx, name, call[0].object()); });
  }
  Value field;
  if (call[1].as<Dynamic>() && type_of(cx, call[1]) == cx.known.int_type) {
    field = field_at_run_time(cx, call);
  } else if (const auto index = call[1].object() ? find_field(cx, info_of(cx, call[0]), call[1]) : std::nullopt) {
    field = read_field(cx, call[0], *index);
  } else {
    return raise_no_field(cx, call[0], call[1]);
  }
  return check_defined(cx, field, [&] { return raise_new(cx, cx.known.undef_ref_error, {}); });
}

Value set_field(Context& cx, const BuiltinCall& call) {
  check_not_shared(cx, call, 3);
  const TypeInfo& info = info_of(cx, call[0]);
  const Value key = Static{require_static(cx, call[1], "the field to assign")};
  const auto index = find_field(cx, info, key);
  if (info.category == Category::kOpaque) {
    refuse(cx, fmt::format("changing a {}", cx.host.show(type_of(cx, call[0]))),
           "Do it outside the compiled function.");
  }
  if (info.is_cell() && !index) return raise_no_field(cx, call[0], key);
  if (!info.is_cell() || info.fields[*index].is_const) {
    const std::string what =
        info.is_cell() ? fmt::format("const field .{}", cx.host.show(info.fields[*index].name)) : "immutable struct";
    const std::string message =
        fmt::format("setfield!: {} of type {} cannot be changed", what, cx.host.show(type_of(cx, call[0])));
    return raise_new(cx, cx.known.error_exception, {Static{cx.host.string(message)}});
  }
  Value value = assert_type(cx, call[2], info.fields[*index].type, "setfield!");
  if (cx.is_reachable()) store_slot(cx, call[0].as<Reference>()->cell, *index, value);
  return value;
}

Value is_defined(Context& cx, const BuiltinCall& call) {
  const Value key = Static{require_static(cx, call[1], "a field's name")};
  if (type_of(cx, call[0]) == cx.known.module_type) {
    return boolean(cx, !import_global(cx, call[0].object(), key.object()).as<Undefined>());
  }
  const auto index = find_field(cx, info_of(cx, call[0]), key);
  if (!index) return boolean(cx, false);
  return split(cx, read_field(cx, call[0], *index),
               [&](const Value& field) { return boolean(cx, !field.as<Undefined>()); });
}

Value count_fields(Context& cx, const BuiltinCall& call) {
  const TypeInfo& info = info_of(cx, call[0]);
  return integer(cx, info.category == Category::kWide ? 0 : std::ssize(info.fields));
}

constexpr auto kFieldBuiltins = std::to_array<Builtin>({
    {"getfield", 2, get_field},
    {"setfield!", 3, set_field, 2},
    {"isdefined", 2, is_defined},
    {"nfields", 1, count_fields},
});

}  // namespace

std::span<const Builtin> field_builtins() { return kFieldBuiltins; }

}  // namespace offload::eval
