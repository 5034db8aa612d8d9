#include "core/eval/control/rolling.h"

#include <algorithm>
#include <utility>

#include "core/eval/control/counters.h"
#include "core/eval/heap/carrier.h"
#include "core/eval/heap/exceptions.h"
#include "core/eval/heap/merge.h"
#include "core/eval/values/prefix.h"

namespace offload::eval {
namespace {

// A variable that changes type, or starts as one of the caller's arrays, settles down after an iteration or two.
constexpr int kMaxPeeled = 2;
// Arrays that trade places, as in `u, v = v, u`, are back where they were after at most so many iterations.
constexpr int kMaxPeriod = 3;
constexpr int kMaxRounds = 24;

class Roller {
 public:
  Roller(Context& cx, const EnteredLoop& loop, const LoopShape& shape, std::optional<Counters> counters)
      : cx_(cx), loop_(loop), shape_(shape), counters_(std::move(counters)) {}

  Rolled roll() {
    Attempt attempt(cx_);
    State state = loop_.entry;
    Exits exits;
    for (int peeled = 0;; ++peeled) {
      if (peeled >= shape_.peeled && (peeled == 0           ? build_first(exits)
                                      : peeled < kMaxPeeled ? build(state, true, exits)
                                                            : build_finally(state, exits))) {
        shape_.peeled = peeled;
        if (!counters_) cx_.rolled_before[shape_.facts.key] = shape_;
        break;
      }
      if (!loop_.take_iteration(state, exits)) break;
    }
    attempt.keep();
    return {std::move(exits), std::move(after_prefix_), prefix_.horizon - prefix_.length};
  }

 private:
  // With the counters general from the start, a loop over objects is found out before its body has been evaluated for
  // all of them at once. But another refusal may be for a path that only a peeled iteration takes.
  bool build_first(Exits& exits) {
    try {
      return build(loop_.entry, true, exits, loop_.second);
    } catch (const Refusal& refusal) {
      if (refusal.is_final || refusal.walk_depth > 0 || loop_.second.empty()) throw;
    }
    return build(loop_.entry, true, exits);
  }

  // Objects that others may refer to cannot be renamed. If they take turns in the variables, a body of several
  // iterations still knows which is which, where a body of one would select between them at each access.
  bool build_finally(const State& start, Exits& exits) {
    if (shape_.period > 1 && build(start, true, exits)) return true;
    for (shape_.period = 2; !counters_ && change_ == Pattern::Change::kNewObject && shape_.period <= kMaxPeriod;
         ++shape_.period) {
      if (build(start, true, exits)) return true;
    }
    shape_.period = 1;
    return build(start, false, exits);
  }

  Iteration run_period(State state) {
    Iteration all{std::move(state), {}};
    for (int iterations = 0; iterations < shape_.period && all.again; ++iterations) {
      if (!loop_.take_iteration(*all.again, all.exits)) all.again.reset();
    }
    return all;
  }

  bool is_simd() const {
    for (size_t pc = 0; const Statement& statement : loop_.frame.code().statements) {
      if (loop_.frame.flow()[pc++].loop == loop_.entry.pc && statement.kind == Statement::Kind::kSimd) return true;
    }
    return false;
  }

  // The carrier does not see a prefix's counters change.
  Values advanced(const Values& values, const State& start, ir::ValueId iterations) const {
    return counters_ ? counters_->advanced(values, loop_.live_values(start), iterations) : values;
  }

  State with_live(State state, const Values& values) const {
    for (size_t i = 0; i < loop_.live.size(); ++i) state.variables[loop_.live[i]] = values[i];
    return state;
  }

  // Evaluates the body for ever more general states, until an iteration leads to one that is already covered. Gives up,
  // if it may, when a variable would have to be a Choice.
  bool build(const State& start, bool may_peel, Exits& exits, const Values& later = {}) {
    cx_.guard = start.guard;
    Carrier carrier(cx_, loop_.live_values(start), loop_.frame.start_time());
    carrier.anticipate(later.empty() ? later : advanced(later, start, cx_.builder.integer(0)));
    for (int round = 0; round < kMaxRounds; ++round) {
      std::optional<Closed> closed = try_body(start, carrier);
      if (closed) {
        leave(start, carrier, *closed, exits);
        return true;
      }
      if (may_peel && change_ >= Pattern::Change::kNewObject) return false;
    }
    cx_.stack.back().pc = loop_.entry.pc;
    refuse(cx_, "a loop in which a variable keeps taking new types or sizes",
           "Allocate arrays at their final size before the loop, and keep each variable to one type.");
  }

  // A way out of the IR loop, and the carrier's roots that hold its variables. A throw has no pc and one root.
  struct Exit {
    size_t pc = Statement::kNone;
    std::vector<std::pair<size_t, size_t>> variables;
  };
  struct Closed {
    std::vector<Exit> exits;
    ir::Values results;
  };

  std::optional<Closed> try_body(const State& start, Carrier& carrier) {
    ir::Builder& b = cx_.builder;
    const ir::ValueId enters = cx_.conditions.emit(cx_.conditions.given(start.guard, cx_.assumed));
    const ir::Values initial = carrier.flatten(carrier.entry());
    Attempt attempt(cx_);
    b.open();
    cx_.unrollable.push_back(shape_.facts.is_counted);
    cx_.assumed = start.guard;
    const Scoped simd(cx_.is_simd, is_simd());
    ir::Values parameters;
    b.parameter({ir::Element::kI1, {}});
    if (counters_) {
      prefix_ = {.iteration = b.parameter({ir::Element::kI64, {}}), .outer = cx_.prefix};
      b.assume(prefix_.iteration, {0, Prefix::kEndless - 1});
    }
    const Scoped prefix(cx_.prefix, counters_ ? &prefix_ : cx_.prefix);
    for (const ir::ValueId value : initial) parameters.push_back(b.parameter(b.type(value)));
    std::span<const ir::ValueId> in = parameters;

    const Values values = advanced(carrier.instantiate(in), start, prefix_.iteration);
    change_ = Pattern::Change::kWidened;
    if (counters_ && !counters_->confirm(values, loop_.live_values(start), prefix_.iteration)) return std::nullopt;

    const int64_t synchronizations = cx_.tasks.synchronizations;
    const Iteration iteration = run_period(with_live(start, values));
    Condition again = iteration.again ? iteration.again->guard : Condition::kNever;
    Values next = iteration.again ? loop_.live_values(*iteration.again) : Values{};
    if (counters_ && !rewind(next, start, again)) return std::nullopt;
    Carrier::Load load = carrier.collect(attempt.start(), again, next);
    change_ = carrier.take_change();
    if (change_ != Pattern::Change::kNone) return std::nullopt;

    // What is needed only after the loop joins its state, but the body never reads it.
    Closed closed;
    std::vector<Condition> ways;
    for (const State& exit : iteration.exits) {
      Exit& way = closed.exits.emplace_back(Exit{exit.pc, {}});
      for (const size_t variable : loop_.frame.flow().live(exit.pc)) {
        way.variables.emplace_back(variable, carrier.add_result(load, exit.guard, exit.variables[variable]));
      }
      ways.push_back(exit.guard);
    }
    const auto [failed, exception] = merge(cx_, attempt.take_thrown());
    if (failed != Condition::kNever) {
      closed.exits.push_back({Statement::kNone, {{0, carrier.add_result(load, failed, exception)}}});
      ways.push_back(failed);
    }
    if (counters_) {
      const Condition has_more = cx_.conditions.of(b.apply(ir::Function::kLt, {taken(), b.integer(prefix_.length)}));
      closed.exits.push_back({loop_.entry.pc, {}});
      ways.push_back(cx_.conditions.without(again, has_more));
      again = cx_.conditions.both(again, has_more);
    }
    if (ways.empty()) refuse(cx_, "a loop that never ends", "Give it a way out.");
    // Whether that one test is of a counter is for transforms::simplify_loops to see.
    const Condition goes_on = cx_.conditions.given(again, cx_.conditions.without(cx_.assumed, failed));
    check_not_waiting(goes_on);
    const bool is_promised = cx_.tasks.promised && *cx_.tasks.promised == shape_.facts.key;
    const ir::While kind{.is_counted = cx_.conditions.support(goes_on).size() == static_cast<size_t>(shape_.period),
                         .is_independent = is_promised && cx_.tasks.synchronizations == synchronizations};
    closed.results = close(kind, carrier, load, enters, again, ways);
    return closed;
  }

  // A task runs to its end before any other goes on. So no other can end a loop that does not end itself.
  void check_not_waiting(Condition goes_on) const {
    const auto changes = [&](ir::ValueId test) { return cx_.builder.depth(test) == cx_.builder.depth(); };
    if (cx_.tasks.running.as<Undefined>() || goes_on == Condition::kNever ||
        std::ranges::any_of(cx_.conditions.support(goes_on), changes))
      return;
    throw Refusal{"a loop in which a task waits for another",
                  "Wait with `fetch` or `@sync`, or keep the tasks in Julia and offload the work within each.",
                  cx_.stack,
                  {},
                  true};
  }

  // How many of the prefix's iterations have been taken at the end of this one.
  ir::ValueId taken() const {
    return cx_.builder.apply(ir::Function::kAdd, {prefix_.iteration, cx_.builder.integer(1)});
  }

  // Puts the counters back to the start, for the carrier. False if some prove to be none.
  bool rewind(Values& next, const State& start, Condition again) {
    if (again == Condition::kNever || prefix_.length == Prefix::kEndless)
      refuse(cx_, "a loop whose sizes change with its iterations", "Give its arrays the same sizes in each.");
    const Scoped guard(cx_.guard, again);
    if (!counters_->confirm(next, loop_.live_values(start), taken())) return false;
    next = advanced(next, start, cx_.builder.integer(0));
    return true;
  }

  // The IR loop's state is: whether to go on, a prefix's iteration, what the carrier holds, and the way out.
  ir::Values close(const ir::While& kind, const Carrier& carrier, const Carrier::Load& load, ir::ValueId enters,
                   Condition again, const std::vector<Condition>& ways) {
    ir::Builder& b = cx_.builder;
    ir::Values operands = {enters};
    ir::Values yields = {cx_.conditions.emit(cx_.conditions.given(again, cx_.assumed))};
    if (counters_) operands.push_back(b.integer(0)), yields.push_back(taken());
    std::ranges::copy(carrier.flatten(carrier.entry()), std::back_inserter(operands));
    std::ranges::copy(carrier.flatten(load), std::back_inserter(yields));
    for (size_t i = 0; i + 1 < ways.size(); ++i) {
      operands.push_back(b.boolean(false));
      yields.push_back(cx_.conditions.emit(cx_.conditions.given(ways[i], cx_.conditions.without(cx_.assumed, again))));
    }
    for (size_t i = b.innermost().parameters.size(); i < operands.size(); ++i) b.parameter(b.type(operands[i]));
    const ir::Values results = b.close(kind, std::move(operands), std::move(yields));
    cx_.loops[results[0]] = shape_.facts;
    cx_.first_loops.try_emplace(b.current_place(), cx_.stack);
    return {results.begin() + (counters_ ? 2 : 1), results.end()};
  }

  void leave(const State& start, const Carrier& carrier, const Closed& closed, Exits& exits) {
    std::span<const ir::ValueId> in = closed.results;
    const Values roots = carrier.instantiate(in);
    const std::vector<Condition> ways = take_partition(cx_, closed.exits.size(), in);
    for (size_t i = 0; const Exit& exit : closed.exits) {
      cx_.guard = cx_.conditions.both(start.guard, ways[i++]);
      for (const auto& [variable, root] : exit.variables) carrier.confine(root);
      if (exit.pc == Statement::kNone) {
        raise_again(cx_, roots[exit.variables[0].second]);
        continue;
      }
      if (exit.pc == loop_.entry.pc) {
        const Values values = advanced(roots, start, cx_.builder.integer(prefix_.length));
        after_prefix_ = with_live({exit.pc, cx_.guard, start.variables}, values);
        continue;
      }
      State& state = exits.emplace_back(State{exit.pc, cx_.guard, start.variables});
      for (const auto& [variable, root] : exit.variables) state.variables[variable] = roots[root];
    }
  }

  Context& cx_;
  const EnteredLoop& loop_;
  LoopShape shape_;
  std::optional<Counters> counters_;  // if it is only a prefix that is being rolled
  Prefix prefix_;
  std::optional<State> after_prefix_;
  Pattern::Change change_ = Pattern::Change::kNone;
};

}  // namespace

Values EnteredLoop::live_values(const State& state) const {
  Values values;
  for (const size_t variable : live) values.push_back(state.variables[variable]);
  return values;
}

bool EnteredLoop::take_iteration(State& state, Exits& exits) const {
  Iteration iteration = frame.run_iteration(std::move(state));
  std::ranges::move(iteration.exits, std::back_inserter(exits));
  if (iteration.again) state = *std::move(iteration.again);
  return iteration.again.has_value();
}

Rolled roll_whole(Context& cx, const EnteredLoop& loop, const LoopShape& shape) {
  return Roller(cx, loop, shape, std::nullopt).roll();
}

std::optional<Rolled> roll_prefix(Context& cx, const EnteredLoop& loop, const RolledLoop& facts) {
  Counters counters(cx, loop.live_values(loop.entry), loop.second);
  if (counters.is_empty()) return std::nullopt;
  return Roller(cx, loop, {facts}, std::move(counters)).roll();
}

}  // namespace offload::eval
