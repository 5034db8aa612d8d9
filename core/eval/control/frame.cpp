#include "core/eval/control/frame.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/eval/control/call.h"
#include "core/eval/control/loop.h"
#include "core/eval/control/shortcuts.h"
#include "core/eval/heap/construction.h"
#include "core/eval/heap/exceptions.h"
#include "core/eval/heap/inputs.h"
#include "core/eval/heap/merge.h"
#include "core/eval/values/limits.h"
#include "core/eval/values/objects.h"

namespace offload::eval {
namespace {

using Kind = Statement::Kind;
constexpr size_t kNone = Statement::kNone;
constexpr int64_t kStepsBetweenPolls = 1 << 14;
constexpr size_t kCallsBetweenDepthChecks = 32;

void check_depth(Context& cx) {
  std::set<Condition> branches;
  for (const Activation& activation : cx.activations) {
    if (activation.target == cx.activations.back().target) branches.insert(activation.entry);
  }
  const bool is_dynamic = branches.size() > limits::kRecursionUnderBranches;
  if (!is_dynamic && cx.stack.size() <= limits::kCallDepth) return;
  Refusal refusal{is_dynamic ? "a recursion whose depth depends on run-time data"
                             : fmt::format("a recursion more than {} calls deep", limits::kCallDepth),
                  "Write it as a loop, or so that the recursive call's result is returned at once.", cx.stack,
                  cx.conditions.support(cx.guard), true};
  for (const Activation& activation : cx.activations) {
    const auto found = cx.decisions.followed.find(activation.target);
    if (found == cx.decisions.followed.end()) continue;
    const Refusal& obstacle = found->second;
    throw Refusal{obstacle.construct + ", in " + refusal.construct, obstacle.hint, obstacle.stack, refusal.suspects,
                  true};
  }
  throw Refusal(std::move(refusal));
}

}  // namespace

Frame::Frame(Context& cx, const Target& target, CallStyle style)
    : cx_(cx),
      target_(target),
      code_(cx.host.code(target)),
      flow_(cx.flows.try_emplace(&code_, code_).first->second),
      elides_checks_(style.inbounds && code_.is_inlined),
      start_time_(cx.heap.now()) {
  cx.stack.push_back({&code_, 0});
  cx.activations.push_back({&target, style, cx.guard, cx.usage().effort()});
}

Frame::~Frame() {
  cx_.stack.pop_back();
  cx_.activations.pop_back();
}

Value Frame::run(Values arguments) {
  if (cx_.stack.size() % kCallsBetweenDepthChecks == 0) check_depth(cx_);
  if (code_.is_variadic) {
    const Value rest = tuple_of(cx_, std::span(arguments).subspan(code_.parameter_count - 1));
    arguments.resize(code_.parameter_count);
    arguments.back() = rest;
  }
  arguments.resize(code_.variable_count());
  const size_t thrown = cx_.thrown.size();
  State start{0, cx_.guard, std::move(arguments)};
  Worklist waiting;
  if (flow_[0].loop == kNone) {
    advance(std::move(start), waiting);
  } else {
    enqueue(std::move(start), waiting);
  }
  drain(waiting, kNone);
  Alternative result = returns_.size() == 1 ? std::move(returns_[0]) : merge(cx_, returns_);
  cx_.guard = result.condition;
  if (returns_.size() > 1) flatten_guard(cx_, thrown);
  return std::move(result.value);
}

Iteration Frame::run_iteration(State start) {
  const size_t header = start.pc;
  Worklist waiting;
  advance(std::move(start), waiting);
  return drain(waiting, header);
}

Iteration Frame::drain(Worklist& waiting, size_t loop) {
  while (true) {
    const auto next = std::ranges::find_if(waiting.states, [&](const auto& entry) {
      return entry.second.pc != loop && flow_.is_within(entry.second.pc, loop);
    });
    if (next == waiting.states.end()) break;
    State state = std::move(waiting.states.extract(next).mapped());
    join(state, waiting);
    if (flow_[state.pc].loop == loop) {
      advance(std::move(state), waiting);
    } else {
      waiting.fork(cx_.thrown.size());
      for (State& exit : run_loop(cx_, *this, std::move(state))) enqueue(std::move(exit), waiting);
    }
  }
  Iteration iteration;
  for (auto& [rank, state] : waiting.states) {
    if (state.pc == loop) {
      iteration.again = std::move(state);
    } else {
      iteration.exits.push_back(std::move(state));
    }
  }
  return iteration;
}

void Frame::advance(State state, Worklist& waiting) {
  const size_t loop = flow_[state.pc].loop;
  cx_.guard = state.guard;
  do {
    cx_.stack.back().pc = state.pc;
    if (++cx_.steps % kStepsBetweenPolls == 0) check_limits(cx_);
    if (!flow_.is_reducible() && flow_[state.pc].is_join)
      count_visit(state.pc, !waiting.states.empty() || !returns_.empty());
    state.pc = execute(state, waiting);
    if (state.pc == kNone || !cx_.is_reachable()) return;
  } while (state.pc != loop && flow_[state.pc].loop == loop && (!flow_[state.pc].is_join || waiting.states.empty()));
  state.guard = cx_.guard;
  enqueue(std::move(state), waiting);
}

// A loop with several entries cannot be rolled, so its iterations are followed like any other jumps. Zygote makes such
// loops when it reverses one with several exits.
void Frame::count_visit(size_t pc, bool has_forked) {
  if (++visits_[pc] <= (has_forked ? limits::kUnrolledIterationsWithExit : limits::kUnrolledIterations)) return;
  refuse(cx_, "a @goto into the middle of a loop that is long, or whose length depends on run-time data",
         "Enter each loop at its top.");
}

// The state is about to run, and may be all that is left of some forks.
void Frame::join(State& state, Worklist& waiting) {
  size_t thrown = kNone;
  for (auto& forks = waiting.forks; !forks.empty() && forks.back().waiting >= waiting.states.size(); forks.pop_back()) {
    thrown = forks.back().thrown;
  }
  cx_.guard = state.guard;
  flatten_guard(cx_, thrown);
  state.guard = cx_.guard;
}

void Frame::enqueue(State state, Worklist& waiting) {
  const auto found = waiting.states.find(flow_[state.pc].rank);
  if (found == waiting.states.end()) {
    waiting.states.emplace(flow_[state.pc].rank, std::move(state));
    return;
  }
  State& merged = found->second;
  merged.guard = cx_.conditions.either(merged.guard, state.guard);
  const Condition is_new = cx_.conditions.given(state.guard, merged.guard);
  for (const size_t variable : flow_.live(state.pc)) {
    merged.variables[variable] = choose(cx_, is_new, state.variables[variable], merged.variables[variable]);
  }
}

void Frame::catch_exceptions(size_t from, const State& state, Worklist& waiting) {
  const Alternatives thrown = take_catchable(cx_, from);
  if (thrown.empty()) return;
  const size_t enter = flow_[state.pc].handler;
  const auto [guard, exception] = merge(cx_, thrown);
  State handler{code_.statements[enter].target, guard, state.variables};
  handler.variables[code_.variable_of(enter)] = exception;
  waiting.fork(from);
  enqueue(std::move(handler), waiting);
}

size_t Frame::execute(State& state, Worklist& waiting) {
  const Statement& statement = code_.statements[state.pc];
  const Flow::Point& point = flow_[state.pc];
  const ir::Builder::From from(cx_.builder, statement.place);
  const size_t thrown = cx_.thrown.size();
  const Scoped tries(cx_.open_tries, cx_.open_tries + (point.handler == kNone ? 0 : 1));
  std::optional<Scoped<Value>> handled;
  if (point.caught != kNone) handled.emplace(cx_.handled, state.variables[code_.variable_of(point.caught)]);

  size_t next = state.pc + 1;
  Value result;
  if (statement.kind == Kind::kGoto) {
    next = statement.target;
  } else if (statement.kind == Kind::kGotoIfNot) {
    next = branch(statement, state, waiting);
  } else {
    result = compute(statement, state);
  }
  if (point.handler != kNone) catch_exceptions(thrown, state, waiting);
  if (statement.kind == Kind::kReturn) {
    returns_.push_back({cx_.guard, std::move(result)});
    return kNone;
  }
  if (statement.slot != kNone) state.variables[statement.slot] = result;
  state.variables[code_.variable_of(state.pc)] = std::move(result);
  return next;
}

Value Frame::compute(const Statement& statement, const State& state) {
  switch (statement.kind) {
    case Kind::kMove:
    case Kind::kReturn:
      return read(statement.operands[0], state);
    case Kind::kCall:
    case Kind::kNew:
    case Kind::kSplatNew:
      break;
    case Kind::kIsDefined:
      return boolean(cx_, when_defined(cx_, narrow(cx_, peek(statement.operands[0], state))));
    case Kind::kException:
      return exception_of(cx_, cx_.handled);
    case Kind::kUnsupported:
      refuse(cx_, statement.construct, "Only Julia code can be compiled. Move this out of the compiled function.");
    case Kind::kUndefine:
      return {};
    case Kind::kNothing:
    case Kind::kSimd:
    case Kind::kGoto:
    case Kind::kGotoIfNot:
    case Kind::kEnter:
    case Kind::kLeave:
    case Kind::kPopException:
      return Static{cx_.known.nothing};
  }
  Values operands;
  operands.reserve(statement.operands.size());
  for (const Operand& operand : statement.operands) {
    operands.push_back(read(operand, state));
    if (!cx_.is_reachable()) return {};
  }
  if (statement.kind == Kind::kCall) {
    const bool inbounds = statement.inbounds || (elides_checks_ && code_.propagates_inbounds);
    return call(cx_, std::move(operands), {inbounds, flow_[state.pc].is_tail});
  }
  return split(cx_, operands[0], [&](const Value& type) {
    if (statement.kind == Kind::kNew) return instantiate(cx_, type.object(), {operands.begin() + 1, operands.end()});
    return split(cx_, operands[1],
                 [&](const Value& tuple) { return instantiate(cx_, type.object(), fields_of(cx_, tuple)); });
  });
}

size_t Frame::branch(const Statement& statement, const State& state, Worklist& waiting) {
  Value test = read(statement.operands[0], state);
  if (cx_.is_reachable() && (test.as<Choice>() || type_of(cx_, test) != cx_.known.bool_type)) {
    test = split(cx_, test, [&](const Value& option) {
      return type_of(cx_, option) == cx_.known.bool_type ? option
                                                         : raise_type_error(cx_, "if", cx_.known.bool_type, option);
    });
  }
  if (!cx_.is_reachable()) return kNone;
  const Condition truth = truth_of(cx_, test);
  const size_t loop = flow_[state.pc].loop;
  if (cx_.shortcuts.passed && !(flow_.is_within(statement.target, loop) && flow_.is_within(state.pc + 1, loop))) {
    give_up_if_endless(cx_, truth);
    if (!cx_.is_reachable()) return kNone;
  }
  const Condition jumps = cx_.conditions.without(cx_.guard, truth);
  if (jumps == cx_.guard) return statement.target;
  if (jumps != Condition::kNever) {
    waiting.fork(cx_.thrown.size());
    enqueue({statement.target, jumps, state.variables}, waiting);
    cx_.guard = cx_.conditions.both(cx_.guard, truth);
  }
  return state.pc + 1;
}

Value Frame::peek(const Operand& operand, const State& state) {
  switch (operand.kind) {
    case Operand::Kind::kVariable:
      return state.variables[operand.index];
    case Operand::Kind::kLiteral:
      return import_literal(cx_, operand.object);
    case Operand::Kind::kGlobal:
      return import_global(cx_, operand.object, operand.name);
    case Operand::Kind::kStaticParameter: {
      const Object parameter = target_.static_parameters.at(operand.index);
      return parameter ? Value(Static{parameter}) : Value();
    }
    case Operand::Kind::kBoundscheck:
      return boolean(cx_, !elides_checks_);
  }
  return {};
}

Value Frame::read(const Operand& operand, const State& state) {
  Value value = peek(operand, state);
  if (!value.as<Undefined>() && !value.as<Choice>()) return value;
  return check_defined(cx_, value, [&] {
    if (operand.kind == Operand::Kind::kGlobal) return raise_undefined(cx_, operand.name, operand.object);
    if (operand.kind == Operand::Kind::kStaticParameter) {
      return raise_undefined(cx_, operand.name, cx_.host.symbol("static_parameter"));
    }
    return raise_undefined(cx_, code_.slot_names.at(operand.index), cx_.host.symbol("local"));
  });
}

}  // namespace offload::eval
