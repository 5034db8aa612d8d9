// The builtins for Memory and MemoryRef, on which Base builds Array.
#include <array>

#include "core/eval/builtins/builtins.h"
#include "core/eval/heap/cells.h"
#include "core/eval/heap/exceptions.h"
#include "core/eval/heap/homes.h"
#include "core/eval/heap/memory.h"
#include "core/eval/heap/merge.h"
#include "core/eval/heap/room.h"

namespace offload::eval {
namespace {

using ir::Function;

// Runs `use` on the memory that a ref points into, after a bounds check if the call asks for one.
Value with_memory(Context& cx, const Value& ref, bool is_checked, const Value& index,
                  const std::function<Value(CellId)>& use) {
  return split(cx, field_of(cx, ref, 1), [&](const Value& memory) {
    const CellId cell = memory.as<Reference>()->cell;
    if (!is_checked) return use(cell);
    const Value length = memory_length(cx, cell);
    const auto known = static_integer(cx, field_of(cx, ref, 0));
    const Condition inside =
        known && length.object()
            ? truth_of(cx, boolean(cx, *known >= 0 && *known < static_integer(cx, length)))
            : cx.conditions.of(cx.builder.apply(Function::kUlt, {lift(cx, field_of(cx, ref, 0)), lift(cx, length)}));
    return check(cx, inside, [&] { return raise_bounds_error(cx, memory, index); }) ? use(cell) : Value();
  });
}

Value with_element(Context& cx, const BuiltinCall& call, const std::function<Value(CellId)>& use) {
  return with_memory(cx, call[0], call.arguments.back().object() != cx.known.false_value, integer(cx, 1), use);
}

Value new_memory(Context& cx, const BuiltinCall& call) {
  if (!call[1].object()) return call_rules(cx, "open_memory", {call[0], call[1]});
  const int64_t length = cx.host.unbox(call[1].object());
  if (length < 0) {
    return raise_new(cx, cx.known.argument_error,
                     {Static{cx.host.string("invalid GenericMemory size: the number of elements is negative")}});
  }
  return Reference{make_memory(cx, call[0].object(), length)};
}

Value new_ref(Context& cx, const BuiltinCall& call) {
  const TypeInfo& info = info_of(cx, call[0]);
  Value start = info.category == Category::kMemory ? Struct{info.ref_type, {integer(cx, 0), call[0]}} : call[0];
  if (call.size() == 1) return start;
  Value moved = Struct{type_of(cx, start), {plus(cx, field_of(cx, start, 0), call[1], -1), field_of(cx, start, 1)}};
  if (call.size() > 2 && call[2].object() == cx.known.false_value) return moved;
  with_memory(cx, moved, true, call[1], [](CellId /*memory*/) { return Value(); });
  return moved;
}

Value get(Context& cx, const BuiltinCall& call) {
  return with_element(cx, call, [&](CellId memory) {
    return check_defined(cx, load_element(cx, memory, field_of(cx, call[0], 0)),
                         [&] { return raise_new(cx, cx.known.undef_ref_error, {}); });
  });
}

Value set(Context& cx, const BuiltinCall& call) {
  return with_element(cx, call, [&](CellId memory) {
    Value element = assert_type(cx, call[1], cx.host.info(cx.heap[memory].type).eltype, "memoryrefset!");
    if (cx.is_reachable()) store_element(cx, memory, field_of(cx, call[0], 0), element);
    return element;
  });
}

Value is_assigned(Context& cx, const BuiltinCall& call) {
  return with_element(cx, call, [&](CellId memory) {
    if (look(cx, memory).columns) return boolean(cx, true);
    if (cx.heap[memory].has_home)
      return call_rules(cx, "has_item", {home_of(cx, memory), plus(cx, field_of(cx, call[0], 0), integer(cx, 1), 0)});
    return split(cx, load_element(cx, memory, field_of(cx, call[0], 0)),
                 [&](const Value& element) { return boolean(cx, !element.as<Undefined>()); });
  });
}

constexpr auto kMemoryBuiltins = std::to_array<Builtin>({
    {"memorynew", 2, new_memory},
    {"memoryrefnew", 1, new_ref},
    {"memoryrefget", 3, get},
    {"memoryrefset!", 4, set, 1},
    {"memoryref_isassigned", 3, is_assigned},
    {"memoryrefoffset", 1,
     [](Context& cx, const BuiltinCall& call) { return plus(cx, field_of(cx, call[0], 0), integer(cx, 1), 0); }},
});

}  // namespace

std::span<const Builtin> memory_builtins() { return kMemoryBuiltins; }

}  // namespace offload::eval
