#include "core/eval/builtins/builtins.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/eval/control/call.h"
#include "core/eval/control/specialize.h"
#include "core/eval/heap/cells.h"
#include "core/eval/heap/exceptions.h"
#include "core/eval/heap/homes.h"
#include "core/eval/heap/inputs.h"
#include "core/eval/heap/merge.h"
#include "core/eval/heap/stacking.h"
#include "core/eval/values/limits.h"
#include "core/eval/values/prefix.h"

namespace offload::eval {
namespace {

using ir::Function;

Value egal(Context& cx, const Value& a, const Value& b);

Value egal_fields(Context& cx, const Value& a, const Value& b) {
  Condition all = Condition::kAlways;
  for (size_t i = 0; i < field_count(cx, a) && all != Condition::kNever; ++i) {
    const Value same = split(cx, {field_of(cx, a, i), field_of(cx, b, i)},
                             [&](const Values& pair) { return egal(cx, pair[0], pair[1]); });
    all = cx.conditions.both(all, truth_of(cx, same));
  }
  return all == Condition::kNever || all == Condition::kAlways ? boolean(cx, all == Condition::kAlways)
                                                               : boolean(cx, all);
}

Value egal(Context& cx, const Value& a, const Value& b) {
  if (is_identical(cx, a, b)) return boolean(cx, true);
  if ((a.object() && b.object()) || a.as<Undefined>() || b.as<Undefined>() || type_of(cx, a) != type_of(cx, b)) {
    return boolean(cx, false);
  }
  const TypeInfo& info = info_of(cx, a);
  if (info.is_aggregate()) return egal_fields(cx, a, b);
  if (info.category == Category::kScalar) {
    const ir::Bitcast bits{ir::integer_of_width(width(info.element))};
    const ir::ValueId x = cx.builder.add(bits, {lift(cx, a)});
    return scalar(cx, cx.known.bool_type, compare_integers(cx, Function::kEq, x, cx.builder.add(bits, {lift(cx, b)})));
  }
  if (type_of(cx, a) == cx.known.task_type) {
    if (!a.object() && !b.object()) return egal_fields(cx, a, b);  // of two placeholders
    refuse(cx, "comparing a task with one that the compiled function did not make", "Compare them outside it.");
  }
  if (!info.is_cell()) refuse(cx, "comparing a string that is made from run-time values", "Compare the values.");
  const CellId x = original_of(cx, a.as<Reference>()->cell);
  const CellId y = original_of(cx, b.as<Reference>()->cell);
  if (x == y) return boolean(cx, true);
  if (cx.isolation && cx.isolation->stand_ins.contains(x) && cx.isolation->stand_ins.contains(y)) throw NotIsolated{};
  note_distinct(cx, x, y);
  if (const auto input = cx.heap[x].input; input && cx.heap[y].input) cx.table.inputs[*input].is_exclusive = true;
  return cx.decisions.room > 0 ? have_same_home(cx, a.as<Reference>()->cell, b.as<Reference>()->cell)
                               : boolean(cx, false);
}

// For builtins that work on types and other things that exist only at compile time.
Value on_static(Context& cx, const BuiltinCall& call) {
  Values arguments;
  for (const Value& argument : call.arguments)
    arguments.emplace_back(Static{require_static(cx, argument, "a type or type parameter")});
  return call_natively(cx, call.function, arguments);
}

Value if_else(Context& cx, const BuiltinCall& call) {
  if (type_of(cx, call[0]) != cx.known.bool_type) return raise_type_error(cx, "ifelse", cx.known.bool_type, call[0]);
  return choose(cx, truth_of(cx, call[0]), call[1], call[2]);
}

// Appends the items of a collection, as `...` does.
void splat(Context& cx, const Value& iterate, const Value& collection, Values& items) {
  if (info_of(cx, collection).is_tuple) {
    std::ranges::move(fields_of(cx, collection), std::back_inserter(items));
    return;
  }
  Value next = narrow(cx, call(cx, {iterate, collection}));
  for (int64_t count = 0; cx.is_reachable() && next.object() != cx.known.nothing; ++count) {
    if (const auto* choice = next.as<Choice>(); choice || count == limits::kSplattedItems) {
      refuse(cx,
             fmt::format("splatting a collection whose length is not known at compile time, or is over {}",
                         limits::kSplattedItems),
             "Loop over it, or use a reduction such as `sum` or `reduce`.",
             choice ? cx.conditions.support(choice->alternatives[0].condition) : ir::Values{});
    }
    items.push_back(field_of(cx, next, 0));
    next = narrow(cx, call(cx, {iterate, collection, field_of(cx, next, 1)}));
  }
}

Value apply_iterate(Context& cx, const BuiltinCall& builtin) {
  Values arguments = {builtin[1]};
  for (const Value& collection : builtin.arguments.subspan(2)) {
    splat(cx, builtin[0], collection, arguments);
    if (!cx.is_reachable()) return {};
  }
  return call(cx, std::move(arguments), builtin.style);
}

Value invoke_declared(Context& cx, const BuiltinCall& builtin) {
  Values arguments = {builtin[0]};
  arguments.insert(arguments.end(), builtin.arguments.begin() + 2, builtin.arguments.end());
  return invoke(cx, std::move(arguments), require_static(cx, builtin[1], "the signature given to `invoke`"));
}

// Everything is compiled in the latest world.
Value call_latest(Context& cx, const BuiltinCall& builtin) {
  return call(cx, {builtin.arguments.begin(), builtin.arguments.end()});
}

Value global(Context& cx, const BuiltinCall& call) {
  return import_global(cx, require_static(cx, call[0], "a module"), require_static(cx, call[1], "a global's name"));
}

Value size_of(Context& cx, const BuiltinCall& call) {
  const TypeInfo& info = info_of(cx, call[0]);
  if (info.is_aggregate() || info.category == Category::kScalar) {
    return call_natively(cx, call.function, Values{Static{type_of(cx, call[0])}});
  }
  refuse(cx, fmt::format("the size in bytes of a {}", cx.host.show(type_of(cx, call[0]))), "Use `length`.");
}

Value do_nothing(Context& cx, const BuiltinCall& /*call*/) { return Static{cx.known.nothing}; }

Value set_global(Context& cx, const BuiltinCall& call) {
  refuse(cx,
         fmt::format("an assignment to the global variable `{}`",
                     cx.host.show(require_static(cx, call[1], "a global's name"))),
         "Return the value, or keep it in a `Ref`: `const counter = Ref(0)` and `counter[] += 1` compile.");
}

constexpr size_t kAll = Builtin::kAll;

constexpr auto kCoreBuiltins = std::to_array<Builtin>({
    {"===", 2, [](Context& cx, const BuiltinCall& call) { return egal(cx, call[0], call[1]); }},
    {"typeof", 1, [](Context& cx, const BuiltinCall& call) { return Value(Static{type_of(cx, call[0])}); }},
    {"isa", 2,
     [](Context& cx, const BuiltinCall& call) {
       return boolean(cx, is_instance(cx, call[0], require_static(cx, call[1], "a type")));
     },
     kAll, true},
    {"typeassert", 2,
     [](Context& cx, const BuiltinCall& call) {
       return assert_type(cx, call[0], require_static(cx, call[1], "a type"), "typeassert");
     }},
    {"tuple", 0, [](Context& cx, const BuiltinCall& call) { return tuple_of(cx, call.arguments); }, 0},
    {"ifelse", 3, if_else, 1},
    {"throw", 1, [](Context& cx, const BuiltinCall& call) { return raise(cx, call[0]); }, 0},
    {"throw_methoderror", 1,
     [](Context& cx, const BuiltinCall& call) { return raise_method_error(cx, call.arguments); }},
    {"_apply_iterate", 2, apply_iterate},
    {"invoke", 2, invoke_declared, 2},
    {"invokelatest", 1, call_latest, 0},
    {"applicable", 1,
     [](Context& cx, const BuiltinCall& call) { return boolean(cx, resolve(cx, call.arguments) != nullptr); }},
    {"getglobal", 2,
     [](Context& cx, const BuiltinCall& call) {
       return check_defined(cx, global(cx, call),
                            [&] { return raise_undefined(cx, call[1].object(), call[0].object()); });
     }},
    {"isdefinedglobal", 2,
     [](Context& cx, const BuiltinCall& call) { return boolean(cx, !global(cx, call).as<Undefined>()); }},
    {"setglobal!", 3, set_global},
    {"sizeof", 1, size_of, kAll, true},
    {"compilerbarrier", 2, [](Context& /*cx*/, const BuiltinCall& call) { return call[1]; }, 0},
    {"donotdelete", 0, do_nothing, 0},
    {"apply_type", 1, on_static},
    {"fieldtype", 2, on_static},
    {"<:", 2, on_static},
    {"svec", 0, on_static},
    {"_svec_len", 1, on_static},
    {"_svec_ref", 2, on_static},
    {"_typevar", 3, on_static},
    {"_compute_sparams", 2, on_static},
    {"get_binding_type", 2, on_static},
});

const Builtin& find_builtin(Context& cx, Object function) {
  if (const auto met = cx.builtins.find(function); met != cx.builtins.end()) return *met->second;
  const std::string name = cx.host.builtin_name(function);
  for (const std::span<const Builtin> table : {core_builtins(), field_builtins(), memory_builtins(), intrinsics()}) {
    const auto found = std::ranges::find(table, name, &Builtin::name);
    if (found != table.end()) return *(cx.builtins[function] = &*found);
  }
  refuse(cx, fmt::format("the low-level operation `{}`", name),
         "Pointers, atomics, tasks and LLVM code exist only on the host. Move this out of the compiled function.");
}

Value run_builtin(Context& cx, const Builtin& builtin, Object function, Values& arguments, CallStyle style) {
  const auto inspected = std::span(arguments).first(std::min(builtin.inspected, arguments.size()));
  if (const auto open = std::ranges::find_if(inspected, &Value::as<Choice>); open != inspected.end()) {
    return split(cx, *open, [&](const Value& alternative) {
      Values narrowed = arguments;
      narrowed[static_cast<size_t>(open - inspected.begin())] = alternative;
      return run_builtin(cx, builtin, function, narrowed, style);
    });
  }
  if (builtin.folds && std::ranges::all_of(arguments, &Value::object)) return call_natively(cx, function, arguments);
  return builtin.run(cx, {function, builtin.name, arguments, style});
}

}  // namespace

std::span<const Builtin> core_builtins() { return kCoreBuiltins; }

Value call_builtin(Context& cx, Object function, Values arguments, CallStyle style) {
  const Builtin& builtin = find_builtin(cx, function);
  if (arguments.size() < builtin.least) {
    const std::string message = fmt::format("{}: too few arguments (expected {})", builtin.name, builtin.least);
    return raise_new(cx, cx.known.argument_error, {Static{cx.host.string(message)}});
  }
  return run_builtin(cx, builtin, function, arguments, style);
}

Condition when_egal(Context& cx, const Value& a, const Value& b) { return truth_of(cx, egal(cx, a, b)); }

}  // namespace offload::eval
