#include "core/eval/control/loop.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/eval/heap/carrier.h"
#include "core/eval/heap/exceptions.h"
#include "core/eval/heap/merge.h"
#include "core/eval/values/limits.h"

namespace offload::eval {
namespace {

using Exits = std::vector<State>;

// A loop is unrolled if it ends within these. Iterations that emit nothing count only as steps.
constexpr int kProbeIterations = 6;
constexpr size_t kProbeOps = 400;
constexpr int64_t kProbeSteps = 200'000;

// A variable that changes type, or starts as one of the caller's arrays, settles down after an iteration or two.
constexpr int kMaxPeeled = 2;
// Arrays that trade places, as in `u, v = v, u`, are back where they were after at most so many iterations.
constexpr int kMaxPeriod = 3;
constexpr int kMaxRounds = 24;

LoopKey key_of(const Context& cx) {
  uint64_t hash = 0;
  for (const CallSite& site : cx.stack) {
    hash = ((hash << 7 | hash >> 57) ^ reinterpret_cast<uintptr_t>(site.code)) * 0x9e3779b97f4a7c15 + site.pc;
  }
  return static_cast<LoopKey>(hash);
}

class Loop {
 public:
  Loop(Context& cx, Frame& frame, State entry)
      : cx_(cx), frame_(frame), entry_(std::move(entry)), live_(frame.flow().live(entry_.pc)) {
    cx.stack.back().pc = entry_.pc;
    facts_.key = key_of(cx);
  }

  Exits run() {
    if (cx_.decisions.unrolled.contains(facts_.key)) return unroll();
    // Probing a loop in each evaluation of the loops around it would take time exponential in their depth.
    if (const auto known = cx_.rolled_before.find(facts_.key); known != cx_.rolled_before.end()) {
      std::tie(facts_, peeled_, period_) = known->second;
    } else if (std::optional<Exits> exits = probe()) {
      return *std::move(exits);
    }
    try {
      return roll();
    } catch (Refusal& refusal) {
      if (refusal.is_final) throw;
      obstacle_ = std::move(refusal);
    }
    return unroll();
  }

 private:
  // Runs one iteration in line. False if the loop is over.
  bool take_iteration(State& state, Exits& exits) {
    Iteration iteration = frame_.run_iteration(std::move(state));
    std::ranges::move(iteration.exits, std::back_inserter(exits));
    if (iteration.again) state = *std::move(iteration.again);
    return iteration.again.has_value();
  }

  std::optional<Exits> probe() {
    Attempt attempt(cx_);
    const ir::Graph& graph = cx_.builder.graph();
    const size_t first_op = graph.op_count();
    const int64_t first_step = cx_.steps;
    State state = entry_;
    Exits exits;
    for (int iterations = 0; iterations < kProbeIterations && graph.op_count() - first_op < kProbeOps &&
                             cx_.steps - first_step < kProbeSteps && exits.empty();) {
      const size_t before = graph.op_count();
      if (!take_iteration(state, exits)) {
        attempt.keep();
        return exits;
      }
      if (graph.op_count() > before) ++iterations;
    }
    facts_.is_counted = exits.empty();
    return std::nullopt;
  }

  Exits unroll() {
    State state = entry_;
    Exits exits;
    for (int64_t iterations = 1; take_iteration(state, exits); ++iterations) {
      const int64_t most = exits.empty() ? limits::kUnrolledIterations : limits::kUnrolledIterationsWithExit;
      if (iterations < most) continue;
      cx_.stack.back().pc = entry_.pc;
      if (!obstacle_) {
        obstacle_ =
            Refusal{fmt::format("a loop of more than {} iterations whose result is needed as a size or a type", most),
                    "Compute that value outside the compiled function and pass it in.",
                    cx_.stack,
                    {}};
      }
      if (!exits.empty())
        std::ranges::copy(cx_.conditions.support(exits[0].guard), std::back_inserter(obstacle_->suspects));
      throw Refusal(*obstacle_);
    }
    return exits;
  }

  Exits roll() {
    Attempt attempt(cx_);
    State state = entry_;
    Exits exits;
    for (int peeled = 0;; ++peeled) {
      if (peeled >= peeled_ && (peeled < kMaxPeeled ? build(state, true, exits) : build_finally(state, exits))) {
        cx_.rolled_before[facts_.key] = {facts_, peeled, period_};
        break;
      }
      if (!take_iteration(state, exits)) break;
    }
    attempt.keep();
    return exits;
  }

  // Objects that others may refer to cannot be renamed. If they take turns in the variables, a body of several
  // iterations still knows which is which, where a body of one would select between them at each access.
  bool build_finally(const State& start, Exits& exits) {
    if (period_ > 1 && build(start, true, exits)) return true;
    for (period_ = 2; change_ == Pattern::Change::kNewObject && period_ <= kMaxPeriod; ++period_) {
      if (build(start, true, exits)) return true;
    }
    period_ = 1;
    return build(start, false, exits);
  }

  Iteration run_period(State state) {
    Iteration all{std::move(state), {}};
    for (int iterations = 0; iterations < period_ && all.again; ++iterations) {
      if (!take_iteration(*all.again, all.exits)) all.again.reset();
    }
    return all;
  }

  bool is_simd() const {
    for (size_t pc = 0; const Statement& statement : frame_.code().statements) {
      if (frame_.flow()[pc++].loop == entry_.pc && statement.kind == Statement::Kind::kSimd) return true;
    }
    return false;
  }

  Values live_values(const State& state) const {
    Values values;
    for (const size_t variable : live_) values.push_back(state.variables[variable]);
    return values;
  }

  // Evaluates the body for ever more general states, until an iteration leads to one that is already covered. Gives up,
  // if it may, when a variable would have to be a Choice.
  bool build(const State& start, bool may_peel, Exits& exits) {
    cx_.guard = start.guard;
    Carrier carrier(cx_, live_values(start), frame_.start_time());
    for (int round = 0; round < kMaxRounds; ++round) {
      std::optional<Closed> closed = try_body(start, carrier);
      if (closed) {
        leave(start, carrier, *closed, exits);
        return true;
      }
      if (may_peel && change_ >= Pattern::Change::kNewObject) return false;
    }
    cx_.stack.back().pc = entry_.pc;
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
    cx_.unrollable.push_back(facts_.is_counted);
    cx_.assumed = start.guard;
    const Scoped simd(cx_.is_simd, is_simd());
    ir::Values parameters;
    b.parameter({ir::Element::kI1, {}});
    for (const ir::ValueId value : initial) parameters.push_back(b.parameter(b.type(value)));
    std::span<const ir::ValueId> in = parameters;
    State state = start;
    for (size_t i = 0; Value& value : carrier.instantiate(in)) state.variables[live_[i++]] = std::move(value);

    const Iteration iteration = run_period(std::move(state));
    const Condition again = iteration.again ? iteration.again->guard : Condition::kNever;
    Carrier::Load load =
        carrier.collect(attempt.start(), again, iteration.again ? live_values(*iteration.again) : Values{});
    change_ = carrier.take_change();
    if (change_ != Pattern::Change::kNone) return std::nullopt;

    // What is needed only after the loop joins its state, but the body never reads it.
    Closed closed;
    std::vector<Condition> ways;
    for (const State& exit : iteration.exits) {
      Exit& way = closed.exits.emplace_back(Exit{exit.pc, {}});
      for (const size_t variable : frame_.flow().live(exit.pc)) {
        way.variables.emplace_back(variable, carrier.add_result(load, exit.guard, exit.variables[variable]));
      }
      ways.push_back(exit.guard);
    }
    const auto [failed, exception] = merge(cx_, attempt.take_thrown());
    if (failed != Condition::kNever) {
      closed.exits.push_back({Statement::kNone, {{0, carrier.add_result(load, failed, exception)}}});
      ways.push_back(failed);
    }
    if (ways.empty()) refuse(cx_, "a loop that never ends", "Give it a way out.");
    // Whether that one test is of a counter is for transforms::simplify_loops to see.
    const Condition goes_on = cx_.conditions.given(again, cx_.conditions.without(cx_.assumed, failed));
    const ir::While kind{.is_counted = cx_.conditions.support(goes_on).size() == static_cast<size_t>(period_)};
    closed.results = close(kind, carrier, load, enters, again, ways);
    return closed;
  }

  // The IR loop's state is: whether to go on, which way out was taken, and what the carrier holds.
  ir::Values close(const ir::While& kind, const Carrier& carrier, const Carrier::Load& load, ir::ValueId enters,
                   Condition again, const std::vector<Condition>& ways) {
    ir::Builder& b = cx_.builder;
    ir::Values operands = {enters};
    ir::Values yields = {cx_.conditions.emit(cx_.conditions.given(again, cx_.assumed))};
    std::ranges::copy(carrier.flatten(carrier.entry()), std::back_inserter(operands));
    std::ranges::copy(carrier.flatten(load), std::back_inserter(yields));
    for (size_t i = 0; i + 1 < ways.size(); ++i) {
      operands.push_back(b.boolean(false));
      yields.push_back(cx_.conditions.emit(cx_.conditions.given(ways[i], cx_.conditions.without(cx_.assumed, again))));
    }
    for (size_t i = b.innermost().parameters.size(); i < operands.size(); ++i) b.parameter(b.type(operands[i]));
    const ir::Values results = b.close(kind, std::move(operands), std::move(yields));
    cx_.loops[results[0]] = facts_;
    return {results.begin() + 1, results.end()};
  }

  void leave(const State& start, const Carrier& carrier, const Closed& closed, Exits& exits) {
    std::span<const ir::ValueId> in = closed.results;
    const Values roots = carrier.instantiate(in);
    const std::vector<Condition> ways = take_partition(cx_, closed.exits.size(), in);
    for (size_t i = 0; const Exit& exit : closed.exits) {
      cx_.guard = cx_.conditions.both(start.guard, ways[i++]);
      if (exit.pc == Statement::kNone) {
        raise(cx_, roots[exit.variables[0].second]);
        continue;
      }
      State& state = exits.emplace_back(State{exit.pc, cx_.guard, start.variables});
      for (const auto& [variable, root] : exit.variables) state.variables[variable] = roots[root];
    }
  }

  Context& cx_;
  Frame& frame_;
  const State entry_;
  const std::vector<size_t> live_;
  RolledLoop facts_;
  int peeled_ = 0;  // iterations known to be needed before rolling
  int period_ = 1;  // iterations in the IR loop's body
  Pattern::Change change_ = Pattern::Change::kNone;
  std::optional<Refusal> obstacle_;  // why it could not be rolled
};

}  // namespace

std::vector<State> run_loop(Context& cx, Frame& frame, State entry) {
  const ir::Builder::From from(cx.builder, frame.code().statements[entry.pc].place);
  return Loop(cx, frame, std::move(entry)).run();
}

}  // namespace offload::eval
