// The primitives that differentiate. A *shadow* of a value is a deep copy with a derivative in place of each float.
#include <fmt/format.h>

#include <array>
#include <cmath>

#include "core/autodiff/autodiff.h"
#include "core/eval/builtins/builtins.h"
#include "core/eval/control/call.h"
#include "core/eval/control/shortcuts.h"
#include "core/eval/control/specialize.h"
#include "core/eval/control/trace.h"
#include "core/eval/heap/cells.h"
#include "core/eval/heap/exceptions.h"
#include "core/eval/heap/floats.h"
#include "core/eval/heap/merge.h"
#include "core/eval/primitives/collectives.h"
#include "core/eval/primitives/primitives.h"

namespace offload::eval {
namespace {

using ir::ValueId;

ir::Values or_refuse(Context& cx, const std::function<ir::Values()>& differentiate) {
  try {
    return differentiate();
  } catch (const autodiff::NoDerivative& obstacle) {
    const auto site = obstacle.value ? cx.sites.find(*obstacle.value) : cx.sites.end();
    throw Refusal{"the derivative of " + obstacle.construct,
                  "Give it a derivative with `Offload.custom_gradient`, or none with `Offload.stop_gradient`.",
                  site == cx.sites.end() ? cx.stack : site->second,
                  {}};
  }
}

// `own` of the open differentiations are those that the derivative is for.
autodiff::Use use_of_derivative(const Context& cx, int own) {
  return cx.derivative_order > own ? autodiff::Use::kDifferentiated : autodiff::Use::kFinal;
}

// `derivatives` are those of `floats_of(value)`.
Value shadow_of(Context& cx, const Value& value, const ir::Values& derivatives) {
  ir::Unpacker next(derivatives);
  return map_floats(cx, value, [&](ValueId /*id*/) { return next.one(); });
}

// As `map_floats`, but an object that reaches no floats stays itself, as a random number generator must.
Value map_holders(Context& cx, const Value& value, const FloatFunction& function) {
  using enum FloatMapper::Treatment;
  const auto treat = [&](CellId id) { return floats_of(cx, Reference{id}).empty() ? kKeep : kCopy; };
  return FloatMapper(cx, function, treat).map(value);
}

ir::Values gradient(Context& cx, const Value& number, const ir::Values& variables,
                    autodiff::Use use = autodiff::Use::kFinal) {
  const auto is_own = [&](ValueId id) { return cx.builder.graph().defined_by<ir::Variable>(id) != nullptr; };
  if (cx.isolation && !std::ranges::all_of(variables, is_own)) throw NotIsolated{};
  const ValueId output = lift(cx, number);
  const ValueId one = cx.builder.real(cx.builder.type(output).element, 1);
  return in_sequence(cx, [&](autodiff::Sequence* sequence) {
    return or_refuse(cx, [&] { return autodiff::pull_back(cx.builder, variables, {output}, {one}, use, sequence); });
  });
}

Value trace(Context& cx, Arguments in) {
  const auto [result, inputs, outputs] = trace_call(cx, in[0], fields_of(cx, in[1]));
  return cx.is_reachable() ? tuple_of(cx, Values{result, inputs, outputs}) : Value();
}

Value pull_back(Context& cx, Arguments in) {
  return shadow_of(cx, in[1], gradient(cx, in[0], floats_of(cx, in[1]), use_of_derivative(cx, 0)));
}

Value push_forward(Context& cx, Arguments in) {
  const ir::Values inputs = floats_of(cx, in[1]);
  const ir::Values tangents = gradient(cx, in[0], inputs);
  const ir::Values outputs = floats_of(cx, in[2]);
  const auto push = [&](autodiff::Sequence* sequence) {
    const autodiff::Use use = use_of_derivative(cx, 0);
    return or_refuse(cx, [&] { return autodiff::push_forward(cx.builder, inputs, tangents, outputs, use, sequence); });
  };
  return shadow_of(cx, in[2], in_sequence(cx, push));
}

// `code` has run since `start`.
void require_no_changes(Context& cx, const Heap::Checkpoint& start, const std::string& code, const std::string& hint) {
  const std::set<CellId> changed = changed_cells(cx, start);
  if (cx.conversation && changed.contains(*cx.conversation))
    refuse(cx, code + " that communicates with other hosts", "Make that call outside the custom gradient.");
  if (!changed.empty()) refuse(cx, code + " that changes an object that it did not make", hint);
}

// Evaluates the body of a custom gradient, and closes it.
ir::Values close_pullback(Context& cx, Arguments in, const ir::Values& ys, const ir::Values& xs) {
  ir::Builder& b = cx.builder;
  Attempt attempt(cx);
  const Condition entry = cx.guard;
  b.open();
  cx.unrollable.push_back(false);
  const Value cotangents = call(cx, {in[2], shadow_of(cx, in[0], b.parameters(b.graph().types(ys)))});
  ir::Values variables;
  for (const ValueId x : xs) variables.push_back(new_variable(cx, x));
  const Value paired = cx.is_reachable() ? call(cx, {in[3], shadow_of(cx, in[1], variables), cotangents}) : Value();
  if (!cx.is_reachable()) {
    const Value exception = exception_of(cx, attempt.take_thrown().back().value);
    refuse(
        cx, fmt::format("a pullback that throws a {}", cx.host.show(type_of(cx, alternatives(exception)[0].value))),
        "It must take a cotangent, the result and the arguments, and return a tuple with an entry for each argument.");
  }
  require_no_changes(cx, attempt.start(), "a pullback", "Return the cotangents as new arrays.");
  ir::Values yields = gradient(cx, paired, variables);
  // A pullback runs apart from the program's own order, so it has no way to throw.
  const ValueId returns = cx.conditions.emit(cx.conditions.given(cx.guard, entry));
  for (ValueId& yield : yields) {
    const ir::Element element = b.type(yield).element;
    if (b.graph().splat(returns) != 1)
      yield = b.apply(ir::Function::kMul, {yield, b.select(returns, b.real(element, 1), b.real(element, NAN))});
  }
  return autodiff::close_custom_gradient(b, ys, xs, std::move(yields));
}

Value attach(Context& cx, Arguments in) {
  const ir::Values ys = floats_of(cx, in[0]);
  const ir::Values xs = floats_of(cx, in[1]);
  if (ys.empty() || xs.empty()) return in[0];
  const ir::Values attached = close_pullback(cx, in, ys, xs);
  ir::Unpacker next(attached);
  return map_holders(cx, in[0], [&](ValueId /*id*/) { return next.one(); });
}

Value stop_gradient(Context& cx, Arguments in) {
  return map_floats(cx, in[0], [&](ValueId value) { return cx.builder.add(ir::StopGradient{}, {value}); });
}

Value nearby(Context& cx, Arguments in) {
  return scalar(cx, type_of(cx, in[0]), cx.builder.add(ir::Nearby{}, {lift(cx, in[0]), lift(cx, in[1])}));
}

Value detach(Context& cx, Arguments in) {
  return map_holders(cx, in[0], [&](ValueId value) { return cx.builder.add(ir::StopGradient{}, {value}); });
}

Value detach_changes(Context& cx, Arguments in) {
  using enum FloatMapper::Treatment;
  const Heap::Checkpoint entry(cx.heap);
  Value result = call(cx, {in[0]});
  const std::set<CellId> changed = changed_cells(cx, entry);
  FloatMapper mapper(
      cx, [&](ValueId value) { return cx.builder.add(ir::StopGradient{}, {value}); },
      [&](CellId id) { return changed.contains(id) || !entry.precedes(id) ? kEdit : kKeep; });
  for (const CellId id : changed) mapper.map(Reference{id});
  return result;
}

Value call_on_constants(Context& cx, Arguments in) {
  const Value constants = stop_gradient(cx, in.subspan(1));
  const Heap::Checkpoint entry(cx.heap);
  const Scoped shortcuts(cx.shortcuts, {});
  Values arguments = fields_of(cx, constants);
  arguments.insert(arguments.begin(), in[0]);
  Value result = call(cx, std::move(arguments));
  require_no_changes(cx, entry, "a custom gradient of a function", "Return a new array.");
  return result;
}

Value checkpoint(Context& cx, Arguments in) {
  const size_t first = cx.builder.graph().value_count();
  const Heap::Checkpoint entry(cx.heap);
  Value result = call(cx, {in[0]});
  const auto edit_new_floats = [&](const FloatFunction& function) {
    using enum FloatMapper::Treatment;
    return FloatMapper(cx, function, [&](CellId id) { return entry.precedes(id) ? kKeep : kEdit; }).map(result);
  };
  ir::Values outputs;
  edit_new_floats([&](ValueId value) { return outputs.emplace_back(value); });
  if (outputs.empty()) return result;
  ir::Unpacker marked(
      or_refuse(cx, [&] { return autodiff::checkpoint(cx.builder, first, outputs, use_of_derivative(cx, 1)); }));
  return edit_new_floats([&](ValueId /*value*/) { return marked.one(); });
}

Value at_order(Context& cx, Arguments in) {
  const Scoped order(cx.derivative_order, static_cast<int>(require_integer(cx, in[1], "an order")));
  const Scoped shortcuts(cx.shortcuts, {});
  return call(cx, {in[0]});
}

Value zeroed(Context& cx, Arguments in) {
  return map_floats(cx, in[0], [&](ValueId value) { return cx.builder.zeros(cx.builder.type(value)); });
}

Value clear(Context& cx, Arguments in) {
  const CellId id = in[0].as<Reference>()->cell;
  const auto zero = [&](ValueId value) { return cx.builder.zeros(cx.builder.type(value)); };
  FloatMapper mapper(cx, zero, [](CellId /*id*/) { return FloatMapper::Treatment::kKeep; });
  for (size_t i = 0; i < cx.heap[id].slots.size(); ++i) store_slot(cx, id, i, mapper.map(load_slot(cx, id, i)));
  return in[0];
}

constexpr auto kDerivativePrimitives = std::to_array<Primitive>({
    {"trace", trace},
    {"pull_back", pull_back},
    {"push_forward", push_forward},
    {"attach", attach},
    {"stop_gradient", stop_gradient},
    {"nearby", nearby},
    {"detach", detach},
    {"detach_changes", detach_changes},
    {"call_on_constants", call_on_constants},
    {"checkpoint", checkpoint},
    {"order", [](Context& cx, Arguments /*in*/) { return integer(cx, cx.derivative_order); }},
    {"at_order", at_order},
    {"shortcut", [](Context& cx, Arguments in) { return pass_shortcut(cx, in[0], true, in.subspan(1)); }},
    {"copied", [](Context& cx, Arguments in) { return map_floats(cx, in[0], std::identity()); }},
    {"zeroed", zeroed},
    {"clear!", clear},
});

}  // namespace

std::span<const Primitive> derivative_primitives() { return kDerivativePrimitives; }

}  // namespace offload::eval
