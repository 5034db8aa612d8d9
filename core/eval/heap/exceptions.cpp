#include "core/eval/heap/exceptions.h"

#include <ranges>

#include "core/eval/heap/cells.h"
#include "core/eval/heap/construction.h"
#include "core/eval/heap/merge.h"
#include "core/eval/values/objects.h"

namespace offload::eval {
namespace {

// Up to this size a guard stays as it is, and keeps all that is known about its branches.
constexpr uint32_t kMostTerms = 32;

Value world(Context& cx) { return Static{cx.host.box(cx.known.uint_type, static_cast<int64_t>(cx.host.world()))}; }

// The floats in an exception are zero unless it is thrown. Otherwise the arm that computes them could never be skipped.
Value only_if(Context& cx, Condition is_thrown, const Value& value) {
  if (const auto* record = value.as<Struct>()) {
    Struct masked = *record;
    for (Value& field : masked.fields) field = only_if(cx, is_thrown, field);
    return masked;
  }
  const auto* number = value.as<Dynamic>();
  if (!number || !is_float(cx.builder.type(number->id).element)) return value;
  const ir::ValueId zero = cx.builder.zeros(cx.builder.type(number->id));
  return Dynamic{number->type, cx.builder.select(cx.conditions.emit(is_thrown), number->id, zero)};
}

// The objects that were made for an exception exist exactly where it is thrown, however that is spelt.
void respell_births(Context& cx, const Value& value, Condition old, Condition now) {
  for_each_reference(value, [&](CellId id) {
    const Condition born = cx.heap[id].born;
    if (born == now || cx.conditions.without(born, old) != Condition::kNever) return;
    const Value all = contents(cx, id);
    set_contents(cx, id, all);
    cx.heap.edit(id).born = now;
    respell_births(cx, all, old, now);
  });
}

}  // namespace

Value make_raised(Context& cx, const Value& exception, const Value& trace) {
  return make_struct(cx, cx.known.raised, {exception, trace});
}

Value exception_of(Context& cx, const Value& raised) { return field_of(cx, raised, 0); }

Value trace_of(Context& cx, const Value& raised) { return field_of(cx, raised, 1); }

Value raise(Context& cx, const Value& exception) {
  if (!cx.is_reachable()) return {};
  return raise_again(cx, make_raised(cx, exception, integer(cx, cx.traces.number_of(cx.stack))));
}

Value raise_again(Context& cx, const Value& raised) {
  if (!cx.is_reachable()) return {};
  const Condition here = cx.conditions.given(cx.guard, cx.alive);
  const bool is_in_arm = cx.lanes.empty() && cx.conditions.support(here).size() > 1;
  cx.thrown.push_back({cx.guard, is_in_arm ? only_if(cx, here, raised) : raised});
  if (cx.open_tries == 0) {
    expose(cx, raised, Cell::kVisible);
    cx.alive = cx.conditions.without(cx.alive, cx.guard);
  }
  cx.guard = Condition::kNever;
  return {};
}

void flatten_guard(Context& cx, size_t from) {
  Conditions& conditions = cx.conditions;
  if (from >= cx.thrown.size() || conditions.terms(cx.guard) <= kMostTerms) return;
  const std::span thrown = std::span(cx.thrown).subspan(from);
  Condition before = cx.guard;
  for (const Alternative& exception : std::views::reverse(thrown))
    before = conditions.either(before, exception.condition);
  const Condition elsewhere = conditions.without(cx.alive, before);
  cx.guard = before;
  for (auto& [condition, exception] : thrown) {
    const Condition old = condition;
    Condition holds = conditions.negate(conditions.given(old, before));
    if (conditions.terms(holds) > 1) holds = conditions.name(holds);
    before = conditions.without(before, old);
    condition = conditions.without(cx.guard, holds);
    cx.guard = conditions.both(cx.guard, holds);
    if (condition != old) respell_births(cx, exception, old, condition);
  }
  if (cx.open_tries == 0) cx.alive = conditions.either(elsewhere, cx.guard);
}

Alternatives take_catchable(Context& cx, size_t from) {
  const Alternatives thrown(cx.thrown.begin() + static_cast<ptrdiff_t>(from), cx.thrown.end());
  cx.thrown.resize(from);
  Alternatives caught;
  for (const auto& [guard, raised] : thrown) {
    const Value exception = exception_of(cx, raised);
    const Value trace = trace_of(cx, raised);
    Condition rest = guard;
    for (const auto& [condition, option] : alternatives(exception)) {
      if (option.as<Undefined>() || type_of(cx, option) != cx.known.gave_up) continue;
      const Condition gives_up = cx.conditions.both(guard, condition);
      if (gives_up != Condition::kNever) cx.thrown.push_back({gives_up, make_raised(cx, option, trace)});
      rest = cx.conditions.without(rest, condition);
    }
    if (rest == Condition::kNever) continue;
    caught.push_back({rest, rest == guard ? raised : make_raised(cx, narrow(cx, exception, rest), trace)});
  }
  return caught;
}

Value raise_new(Context& cx, Object type, Values fields) { return raise(cx, instantiate(cx, type, std::move(fields))); }

Value raise_type_error(Context& cx, std::string_view function, Object expected, const Value& got) {
  return raise_new(cx, cx.known.type_error,
                   {Static{cx.host.symbol(function)}, Static{cx.host.string("")}, Static{expected}, got});
}

Value raise_bounds_error(Context& cx, const Value& collection, const Value& index) {
  return raise_new(cx, cx.known.bounds_error, {snapshot(cx, collection, Copy::kOutline), index});
}

Value raise_undefined(Context& cx, Object name, Object scope) {
  return raise_new(cx, cx.known.undef_var_error, {Static{name}, world(cx), Static{scope}});
}

Value raise_method_error(Context& cx, std::span<const Value> call) {
  const Value arguments = snapshot(cx, tuple_of(cx, call.subspan(1)), Copy::kFull);
  return raise_new(cx, cx.known.method_error, {call.front(), arguments, world(cx)});
}

bool check(Context& cx, Condition holds, const std::function<Value()>& fail) {
  if (holds == Condition::kAlways) return true;
  const Condition before = cx.guard;
  cx.guard = cx.conditions.without(before, holds);
  if (cx.is_reachable()) fail();
  cx.guard = cx.conditions.both(before, holds);
  return cx.is_reachable();
}

Value check_defined(Context& cx, const Value& value, const std::function<Value()>& fail) {
  if (value.as<Undefined>()) return fail();
  if (!value.as<Choice>()) return value;
  for (const auto& [condition, alternative] : value.as<Choice>()->alternatives) {
    if (alternative.as<Undefined>() && !check(cx, cx.conditions.negate(condition), fail)) return {};
  }
  return narrow(cx, value);
}

}  // namespace offload::eval
