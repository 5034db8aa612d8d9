#include "core/eval/primitives/primitives.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/eval/builtins/builtins.h"
#include "core/eval/control/call.h"
#include "core/eval/control/lanes.h"
#include "core/eval/control/specialize.h"
#include "core/eval/heap/cells.h"
#include "core/eval/heap/exceptions.h"
#include "core/eval/heap/inputs.h"
#include "core/eval/primitives/identity_table.h"
#include "core/eval/primitives/shown_state.h"
#include "core/eval/primitives/unavailable.h"

namespace offload::eval {
namespace {

std::string text(Context& cx, const Value& value) { return cx.host.show(require_static(cx, value, "a message")); }

Value in_lanes(Context& cx, Arguments in) {
  if (!in[1].object()) return boolean(cx, false);
  return boolean(cx, run_in_lanes(cx, in[0], require_dims(cx, in[1], "a size")));
}

Value lane_types(Context& cx, Arguments in) {
  Values types;
  const auto found = in[1].object() ? types_in_lanes(cx, in[0], require_dims(cx, in[1], "a size")) : std::nullopt;
  for (const Object type : found.value_or(Objects{})) types.emplace_back(Static{type});
  return tuple_of(cx, types);
}

Value apply(Context& cx, Arguments in) {
  ir::Values operands;
  for (const Value& operand : in.subspan(1)) operands.push_back(lift(cx, operand));
  return scalar(cx, type_of(cx, in[1]), cx.builder.apply(function_of(cx, in[0]), std::move(operands)));
}

Value upper_bound(Context& cx, Arguments in) {
  return in[0].object() ? in[0] : integer(cx, cx.builder.facts().range(lift(cx, in[0])).high);
}

Value per_call(Context& cx, Arguments in) {
  return import_per_call(cx, in[0].object(), in[1].object(), in.size() > 2 ? in[2].object() : nullptr);
}

Value deferred(Context& cx, Arguments in) {
  Struct later = *snapshot(cx, Struct{in[0].object(), {in.begin() + 1, in.end()}, true}, Copy::kFull).as<Struct>();
  if (capture_shown_state(cx, later.fields) || !std::ranges::all_of(in, &Value::object)) return later;
  return call_natively(cx, in[1].object(), in.subspan(2));
}

Value rethrow(Context& cx, Arguments /*in*/) {
  if (!cx.handled.as<Undefined>()) return raise_again(cx, cx.handled);
  return raise_new(cx, cx.known.error_exception,
                   {Static{cx.host.string("rethrow() not allowed outside a catch block")}});
}

Value refuse_call(Context& cx, Arguments in) {
  Refusal refusal{text(cx, in[0]), text(cx, in[1]), cx.stack, {}};
  if (const Target* target = resolve(cx, in.subspan(2))) {
    const Code& code = cx.host.code(*target);
    refusal.stack.push_back({&code, code.statements.size() - 1});
  }
  throw Refusal(refusal);
}

Value entry(Context& cx, Arguments in) {
  const auto width = static_cast<size_t>(require_integer(cx, in[2], "the width of an entry"));
  return with_entry(cx, in[0], {in[1].as<Reference>()->cell, width}, in[3]);
}

Value is_input(Context& cx, Arguments in) {
  const auto* reference = in[0].as<Reference>();
  return boolean(cx, reference && cx.heap[reference->cell].input.has_value());
}

// The Bools of the branches that have led here, since an object was made if one is given. A check is no branch.
ir::Values branch_flags(Context& cx, Arguments since) {
  Condition known = cx.alive;
  if (const Reference* object = since.empty() ? nullptr : since[0].as<Reference>()) {
    known = cx.conditions.both(known, cx.heap[object->cell].born);
    for (size_t i = 0; cx.open_tries > 0 && i < cx.thrown.size(); ++i)
      known = cx.conditions.without(known, cx.thrown[i].condition);
  }
  return cx.conditions.support(cx.conditions.given(cx.guard, known));
}

Value branches(Context& cx, Arguments in) { return integer(cx, std::ssize(branch_flags(cx, in))); }

Value fix_flags(Context& cx, Arguments in) {
  bool is_new = false;
  for (const ir::ValueId flag : branch_flags(cx, in)) {
    if (cx.table.integers.contains(flag)) is_new |= specialize(cx, flag);
  }
  if (is_new) throw Restart{};
  return Static{cx.known.nothing};
}

Value unconditionally(Context& cx, Arguments in) {
  const Scoped everywhere(cx.guard, Condition::kAlways);
  return call(cx, {in[0]});
}

Value rewriting(Context& cx, Arguments in) {
  const Scoped within(cx.is_rewriting, true);
  ++cx.tasks.synchronizations;  // What it puts back may be another iteration's.
  return call(cx, {in[0]});
}

Value thoroughly(Context& cx, Arguments in) {
  const Scoped thorough(cx.may_give_up, false);
  return call(cx, {in[0]});
}

Value has_float64(Context& cx, Arguments /*in*/) {
  cx.has_asked_for_float64 = true;
  return boolean(cx, cx.decisions.has_float64);
}

Value disguise(Context& cx, Arguments in) {
  return make_object(cx, in[0].object(), Values(cx.host.info(in[0].object()).fields.size(), in[1]));
}

constexpr auto kPrimitives = std::to_array<Primitive>({
    {"in_lanes", in_lanes},
    {"lane_types", lane_types},
    {"apply", apply},
    {"is_static", [](Context& cx, Arguments in) { return boolean(cx, in[0].object() != nullptr); }},
    {"static", [](Context& cx, Arguments in) { return Value(Static{require_static(cx, in[0], text(cx, in[1]))}); }},
    {"is_input", is_input},
    {"branches", branches},
    {"fix_flags", fix_flags},
    {"unconditionally", unconditionally},
    {"rewriting", rewriting},
    {"with_entry", entry},
    {"upper_bound", upper_bound},
    {"iteration", [](Context& cx, Arguments in) { return call(cx, {in.begin(), in.end()}, {.is_iteration = true}); }},
    {"halves", [](Context& cx, Arguments in) { return tuple_of(cx, fields_of(cx, in[0])); }},
    {"from_halves", [](Context& cx, Arguments in) { return make_struct(cx, in[0].object(), {in[1], in[2]}); }},
    {"disguise", disguise},
    {"per_call", per_call},
    {"deferred", deferred},
    {"outline", [](Context& cx, Arguments in) { return snapshot(cx, in[0], Copy::kOutline); }},
    {"rethrow_handled", rethrow},
    {"may_give_up", [](Context& cx, Arguments /*in*/) { return boolean(cx, cx.may_give_up); }},
    {"thoroughly", thoroughly},
    {"has_float64", has_float64},
    {"unavailable", [](Context& cx, Arguments in) { return unavailable(cx, text(cx, in[0]), text(cx, in[1])); }},
    {"refuse_call", refuse_call},
    {"refuse", [](Context& cx, Arguments in) -> Value { refuse(cx, text(cx, in[0]), text(cx, in[1])); }},
});

}  // namespace

Value call_primitive(Context& cx, std::string_view name, Arguments arguments) {
  for (const std::span<const Primitive> table :
       {std::span<const Primitive>(kPrimitives), array_primitives(), derivative_primitives(), host_primitives(),
        task_primitives(), size_primitives(), room_primitives()}) {
    const auto found = std::ranges::find(table, name, &Primitive::name);
    if (found != table.end()) return found->run(cx, arguments);
  }
  throw ir::Error(fmt::format("there is no primitive named {}", name));
}

ir::Function function_of(Context& cx, const Value& symbol) {
  const std::string name = text(cx, symbol);
  if (const auto function = ir::function_named(name)) return *function;
  throw ir::Error(fmt::format("there is no function named {}", name));
}

}  // namespace offload::eval
