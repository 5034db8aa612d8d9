#include "core/eval/control/call.h"

#include <algorithm>

#include "core/eval/control/recursion.h"
#include "core/eval/control/shortcuts.h"
#include "core/eval/heap/cells.h"
#include "core/eval/heap/construction.h"
#include "core/eval/heap/exceptions.h"
#include "core/eval/heap/merge.h"

namespace offload::eval {
namespace {

struct How {
  CallStyle style;
  bool uses_rules = true;
  Object declared = nullptr;
};

// Whether the callee can take a Choice as it is: then what it does with it is evaluated once.
bool is_uniform(Context& cx, const Choice& choice) {
  const Value& first = choice.alternatives[0].value;
  return std::ranges::all_of(choice.alternatives, [&](const Alternative& other) {
    const auto* a = first.as<Reference>();
    const auto* b = other.value.as<Reference>();
    return a && b && is_same_shape(cx, a->cell, b->cell);
  });
}

// The call of `target` whose result would be this call's, if there is one.
const Activation* find_tail_caller(const Context& cx, const Target* target, const CallStyle& style) {
  bool is_tail = style.is_tail;
  for (auto caller = cx.activations.rbegin(); is_tail && caller != cx.activations.rend(); ++caller) {
    if (caller->target == target) return &*caller;
    is_tail = caller->style.is_tail;
  }
  return nullptr;
}

// What to evaluate for a call of `target`, with the arguments changed to those that it takes. A derivative rule has the
// form of any other, and comes before it while something is being differentiated.
const Target* apply_rules(Context& cx, const Target* target, Values& arguments) {
  if (cx.derivative_order > 0 && !std::ranges::all_of(arguments, &Value::object)) {
    const Object owner = cx.host.call(cx.known.derivative_owner, Objects{target->signature, target->rule_owner});
    Values call = {Static{cx.known.derivative_rule}, Static{owner}};
    call.insert(call.end(), arguments.begin(), arguments.end());
    if (const Target* derivative = resolve(cx, call)) {
      arguments = std::move(call);
      return derivative;
    }
  }
  if (!target->rule) return target;
  arguments.insert(arguments.begin(), {Static{cx.known.rule}, Static{target->rule_owner}});
  return target->rule;
}

Value enter(Context& cx, const Target* target, Values arguments, const How& how) {
  const ir::Builder::From from(cx.builder, {.is_scratch = target->is_narrow});
  if (how.uses_rules && !how.declared) target = apply_rules(cx, target, arguments);
  try {
    cx.host.code(*target);
  } catch (const HostException& failure) {
    return raise(cx, adopt(cx, failure.exception));
  }
  return run_or_recur(cx, *target, how.style, std::move(arguments));
}

Value dispatch(Context& cx, Values arguments, const How& how) {
  for (Value& argument : arguments) {
    if (!argument.as<Choice>()) continue;
    argument = narrow(cx, argument);
    if (const auto* choice = argument.as<Choice>(); !choice || is_uniform(cx, *choice)) continue;
    return split(cx, Value(argument), [&](const Value& alternative) {
      argument = alternative;
      return dispatch(cx, arguments, how);
    });
  }
  const Target* target = resolve(cx, arguments, how.declared);
  if (!target) return raise_method_error(cx, arguments);
  // It only passes its arguments on, so splitting them here would evaluate the whole method for each alternative.
  if (target->primitive == "original") {
    return dispatch(cx, {arguments.begin() + 1, arguments.end()}, {.style = {}, .uses_rules = false});
  }
  if (!target->primitive.empty()) {
    return split(cx, std::move(arguments), [&](const Values& each) {
      return cx.natives.call_primitive(cx, target->primitive, std::span(each).subspan(1));
    });
  }
  if (target->is_foldable && !how.declared && std::ranges::all_of(arguments, &Value::object)) {
    return call_natively(cx, arguments[0].object(), std::span(arguments).subspan(1));
  }
  // A tail recursion under a run-time branch becomes a loop; see src/rules/recursion.jl.
  if (const Activation* earlier = find_tail_caller(cx, target, how.style)) {
    if (earlier->style.is_iteration || earlier->entry != cx.guard) {
      const Object function = earlier->style.is_iteration ? cx.known.next_iteration : cx.known.repeat_iterations;
      return call(cx, {Static{function}, tuple_of(cx, arguments)});
    }
  }
  if (cx.derivative_order == 0) return enter(cx, target, std::move(arguments), how);
  return call_past_shortcuts(cx, *target, arguments, [&] { return enter(cx, target, arguments, how); });
}

}  // namespace

Value call(Context& cx, Values arguments, CallStyle style) {
  if (arguments[0].as<Choice>()) {
    return split(cx, Value(arguments[0]), [&](const Value& function) {
      arguments[0] = function;
      return call(cx, arguments, style);
    });
  }
  if (const Object function = arguments[0].object(); function && info_of(cx, arguments[0]).is_builtin) {
    arguments.erase(arguments.begin());
    return cx.natives.call_builtin(cx, function, std::move(arguments), style);
  }
  return dispatch(cx, std::move(arguments), {.style = style});
}

Value invoke(Context& cx, Values arguments, Object declared) {
  return dispatch(cx, std::move(arguments), {.style = {}, .declared = declared});
}

const Target* resolve(Context& cx, Arguments arguments, Object declared) {
  std::vector<DispatchKey> keys;
  keys.reserve(arguments.size());
  for (const Value& argument : arguments) {
    const auto* uniform = argument.as<Choice>();
    const Object type = type_of(cx, uniform ? uniform->alternatives[0].value : argument);
    keys.push_back(cx.host.info(type).is_kind ? DispatchKey{argument.object(), true} : DispatchKey{type, false});
  }
  return cx.host.resolve(keys, declared);
}

Value call_natively(Context& cx, Object function, Arguments arguments) {
  Objects objects(arguments.size());
  std::ranges::transform(arguments, objects.begin(), &Value::object);
  try {
    return adopt(cx, cx.host.call(function, objects));
  } catch (const HostException& failure) {
    return raise(cx, adopt(cx, failure.exception));
  }
}

}  // namespace offload::eval
