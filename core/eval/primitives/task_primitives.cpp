// The primitives with which src/rules/threads runs tasks one after another.
#include <array>

#include "core/eval/control/call.h"
#include "core/eval/primitives/primitives.h"

namespace offload::eval {
namespace {

// On its way from `abandon` to the innermost `either`.
struct Abandoned {};

// A summary is used again in other tasks and other loops.
Tasks& tasks_of(Context& cx) {
  if (cx.isolation) throw NotIsolated{};
  return cx.tasks;
}

Value running_task(Context& cx, Arguments /*in*/) {
  const Value& task = tasks_of(cx).running;
  return task.as<Undefined>() ? Static{cx.known.nothing} : task;
}

Value as_task(Context& cx, Arguments in) {
  const Scoped running(cx.tasks.running, in[1]);
  return call(cx, {in[0]});
}

Value independently(Context& cx, Arguments in) {
  std::optional<LoopKey> loop;
  const Scoped promised(cx.tasks.promised, &loop);
  return call(cx, {in[0]});
}

Value synchronize(Context& cx, Arguments /*in*/) {
  ++tasks_of(cx).synchronizations;
  return Static{cx.known.nothing};
}

Value either(Context& cx, Arguments in) {
  try {
    Attempt attempt(cx);
    Value result = call(cx, {in[0]});
    attempt.keep();
    return result;
  } catch (const Abandoned&) {
    return call(cx, {in[1]});
  }
}

Value state_of(Context& cx, Arguments in) {
  const auto* placeholder = in[0].as<Struct>();
  return placeholder && placeholder->is_deferred ? placeholder->fields.back() : Static{cx.known.nothing};
}

constexpr auto kTaskPrimitives = std::to_array<Primitive>({
    {"running_task", running_task},
    {"as_task", as_task},
    {"independently", independently},
    {"synchronize", synchronize},
    {"either", either},
    {"abandon", [](Context& /*cx*/, Arguments /*in*/) -> Value { throw Abandoned{}; }},
    {"placeholder",
     [](Context& /*cx*/, Arguments in) -> Value { return Struct{in[0].object(), {in[1], in[2]}, true}; }},
    {"state_of", state_of},
});

}  // namespace

std::span<const Primitive> task_primitives() { return kTaskPrimitives; }

}  // namespace offload::eval
