#include "core/eval/control/loop.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/eval/control/rolling.h"
#include "core/eval/heap/room.h"
#include "core/eval/heap/stacking.h"
#include "core/eval/values/limits.h"
#include "core/eval/values/prefix.h"

namespace offload::eval {
namespace {

// A loop is unrolled if it ends within these. Iterations that emit nothing count only as steps.
constexpr int kProbeIterations = 6;
constexpr size_t kProbeOps = 400;
constexpr int64_t kProbeSteps = 200'000;

// About how often rolling evaluates the body. If that cannot end within the limit, `@offload` had better split at once.
constexpr int64_t kEvaluationsToRoll = 4;

// A loop over like arrays is unrolled, which gives better code, unless that is likely to take more effort than this.
constexpr int64_t kMostUnrolledEffort = 250'000;

// A loop that could be rolled with room is unrolled, which keeps its sizes static, unless it takes more iterations.
constexpr int64_t kMostUnrolledForRoom = 64;

class Loop {
 public:
  Loop(Context& cx, Frame& frame, State entry) : cx_(cx), loop_{frame, std::move(entry), {}} {
    loop_.live = frame.flow().live(loop_.entry.pc);
    cx.stack.back().pc = loop_.entry.pc;
    shape_.facts.key = static_cast<LoopKey>(current_site(cx));
    if (cx.tasks.promised && !*cx.tasks.promised) *cx.tasks.promised = shape_.facts.key;
  }

  // If the evaluation grows too long, and mostly in repeating this loop's body, it is no use to try the loop again.
  Exits run() {
    const int64_t before = cx_.usage().effort();
    try {
      return roll_or_unroll();
    } catch (Refusal& refusal) {
      const bool is_to_blame = iteration_.effort > 0 && is_most_effort_since(before);
      refusal.is_explained |= is_to_blame && refusal.excess == Refusal::Excess::kOverLimit;
      throw;
    }
  }

 private:
  struct Cost {
    int64_t effort = 0;  // of evaluation
    double work = 0;     // at run time
  };

  Exits roll_or_unroll() {
    const LoopKey key = shape_.facts.key;
    if (cx_.decisions.unrolled.contains(key)) return unroll(loop_.entry, {});
    const auto typed_key =
        static_cast<LoopKey>(static_cast<uint64_t>(key) ^ reinterpret_cast<uintptr_t>(cx_.activations.back().target));
    if (const auto known = cx_.walks_objects.find(typed_key); known != cx_.walks_objects.end()) {
      obstacle_ = known->second;
      return unroll(loop_.entry, {});
    }
    // Probing a loop in each evaluation of the loops around it would take time exponential in their depth.
    if (const auto known = cx_.rolled_before.find(key); !has_prefix() && known != cx_.rolled_before.end()) {
      shape_ = known->second;
    } else if (std::optional<Exits> exits = probe()) {
      return *std::move(exits);
    }
    if (std::optional<Exits> exits = try_rolling()) return *std::move(exits);
    if (std::optional<Exits> exits = is_walk() ? try_stacking() : std::nullopt) return *std::move(exits);
    if (is_walk()) cx_.walks_objects.emplace(typed_key, *obstacle_);
    return unroll(loop_.entry, {});
  }

  bool is_most_effort_since(int64_t before) const { return cx_.usage().effort() > 2 * before; }

  Cost cost_so_far() const {
    cx_.budget.note(cx_.usage(), cx_.builder.graph());
    return {cx_.usage().effort(), cx_.budget.work()};
  }

  bool has_prefix() const {
    const auto found = cx_.has_prefix.find(shape_.facts.key);
    return found != cx_.has_prefix.end() && found->second;
  }

  // Whether the obstacle is a position among objects that this loop changes.
  bool is_walk() const { return obstacle_ && obstacle_->walk_depth == cx_.builder.depth() + 1; }

  std::optional<Exits> try_rolling() {
    obstacle_.reset();
    if (std::optional<Exits> exits = has_prefix() ? std::nullopt : try_whole()) return exits;
    const bool needs_counter = obstacle_ && obstacle_->static_depth > cx_.builder.depth();
    const bool may_split = has_prefix() || (needs_counter && !cx_.has_prefix.contains(shape_.facts.key));
    std::optional<Rolled> prefix = may_split ? try_prefix() : std::nullopt;
    return prefix ? std::optional(finish(*std::move(prefix))) : std::nullopt;
  }

  std::optional<Exits> try_whole() {
    try {
      return roll_whole(cx_, loop_, shape_).exits;
    } catch (Refusal& refusal) {
      if (refusal.is_final) throw;
      obstacle_ = std::move(refusal);
    }
    return std::nullopt;
  }

  // If that fails, the obstacle is still the walk.
  std::optional<Exits> try_stacking() {
    const Scoped walk(obstacle_, obstacle_);
    Stacking stacking{.outer = cx_.stacking, .level = cx_.stacking ? cx_.stacking->level + 1 : 1};
    const Scoped innermost(cx_.stacking, &stacking);
    Attempt attempt(cx_);
    try {
      while (is_walk() && obstacle_->walked && pays_to_stack(*obstacle_->walked, attempt) &&
             stacking.memories.insert(*obstacle_->walked).second) {
        std::optional<Exits> exits = try_rolling();
        if (!exits) continue;
        cx_.rolled_before.erase(shape_.facts.key);  // It has to be probed again.
        require_no_proxies(cx_, left_behind(*exits, attempt));
        attempt.keep();
        return exits;
      }
    } catch (const Refusal& refusal) {
      if (refusal.is_final) throw;
    }
    return std::nullopt;
  }

  bool pays_to_stack(CellId memory, const Attempt& attempt) const {
    if (!attempt.start().precedes(memory)) return false;
    return iteration_.effort * cx_.heap[memory].length >= kMostUnrolledEffort &&
           is_worth_stacking(cx_, memory, iteration_.work);
  }

  // What the code after the loop can reach of its work.
  Values left_behind(const Exits& exits, const Attempt& attempt) const {
    Values values;
    for (const State& exit : exits) {
      for (const size_t variable : loop_.frame.flow().live(exit.pc)) values.push_back(exit.variables[variable]);
    }
    for (const Alternative& exception : attempt.thrown()) values.push_back(exception.value);
    for (const auto& [id, before] : attempt.start().edited()) values.emplace_back(Reference{id});
    return values;
  }

  std::optional<Rolled> try_prefix() {
    std::optional<Rolled> prefix;
    try {
      prefix = roll_prefix(cx_, loop_, shape_.facts);
    } catch (Refusal& refusal) {
      if (refusal.is_final) throw;
      if (!obstacle_ || (cx_.stacking && refusal.walked)) obstacle_ = std::move(refusal);
    }
    if (prefix || !is_walk()) cx_.has_prefix.try_emplace(shape_.facts.key, prefix.has_value());
    return prefix;
  }

  // Takes the iterations after the prefix.
  Exits finish(Rolled prefix) {
    if (!prefix.after_prefix) return std::move(prefix.exits);
    if (prefix.likely_rest < Prefix::kShortest) return unroll(*prefix.after_prefix, std::move(prefix.exits));
    cx_.guard = prefix.after_prefix->guard;
    std::ranges::move(run_loop(cx_, loop_.frame, *prefix.after_prefix), std::back_inserter(prefix.exits));
    return std::move(prefix.exits);
  }

  // An exception is no run-time exit, even if this frame catches it.
  const State* find_exit(const Exits& exits) const {
    const size_t enter = loop_.frame.flow()[loop_.entry.pc].handler;
    const size_t handler = enter == Statement::kNone ? enter : loop_.frame.code().statements[enter].target;
    const auto found = std::ranges::find_if(exits, [&](const State& exit) { return exit.pc != handler; });
    return found == exits.end() ? nullptr : &*found;
  }

  std::optional<Exits> probe() {
    Attempt attempt(cx_);
    const ir::Graph& graph = cx_.builder.graph();
    const size_t first_op = graph.op_count();
    const int64_t first_step = cx_.steps;
    State state = loop_.entry;
    Exits exits;
    for (int iterations = 0; iterations < kProbeIterations && graph.op_count() - first_op < kProbeOps &&
                             cx_.steps - first_step < kProbeSteps && !find_exit(exits);) {
      const size_t before = graph.op_count();
      const Cost start = cost_so_far();
      if (!loop_.take_iteration(state, exits)) {
        attempt.keep();
        return exits;
      }
      const Cost end = cost_so_far();
      iteration_ = {end.effort - start.effort, end.work - start.work};
      if (loop_.second.empty()) loop_.second = loop_.live_values(state);
      if (graph.op_count() > before) ++iterations;
    }
    if (cx_.budget.has_allowance() && cx_.steps + kEvaluationsToRoll * (cx_.steps - first_step) > limits::kSteps) {
      cx_.stack.back().pc = loop_.entry.pc;
      throw Refusal{"a loop with so long a body", "", cx_.stack, {}, true, Refusal::Excess::kOverLimit};
    }
    shape_.facts.is_counted = !find_exit(exits);
    return std::nullopt;
  }

  // If the evaluation grows too long, and mostly in these iterations, the cause is what kept them from being rolled.
  Exits unroll(State state, Exits exits) {
    const int64_t before = cx_.usage().effort();
    int64_t iterations = 1;
    try {
      return take_iterations(std::move(state), std::move(exits), iterations);
    } catch (Refusal& refusal) {
      const bool is_to_blame = obstacle_ && iterations > kProbeIterations && is_most_effort_since(before);
      if (refusal.excess == Refusal::Excess::kNone || refusal.is_explained || !is_to_blame) throw;
      refusal.construct = obstacle_->construct + ", in a loop that is too long to unroll";
      refusal.hint = obstacle_->hint;
      refusal.stack = obstacle_->stack;
      refusal.is_explained = true;
      throw;
    }
  }

  Exits take_iterations(State state, Exits exits, int64_t& iterations) {
    for (const int64_t before = cx_.usage().effort(); loop_.take_iteration(state, exits); ++iterations) {
      const bool is_long = iterations >= kMostUnrolledForRoom || cx_.usage().effort() - before > kMostUnrolledEffort;
      if (is_long && obstacle_ && obstacle_->room && grant_room(cx_, *obstacle_->room)) throw Restart{};
      const State* exit = find_exit(exits);
      const int64_t most = exit ? limits::kUnrolledIterationsWithExit : limits::kUnrolledIterations;
      if (iterations < most) continue;
      cx_.stack.back().pc = loop_.entry.pc;
      if (!obstacle_) {
        obstacle_ =
            Refusal{fmt::format("a loop of more than {} iterations whose result is needed as a size or a type", most),
                    "Compute that value outside the compiled function and pass it in.",
                    cx_.stack,
                    {}};
      }
      if (obstacle_->walk_depth > cx_.builder.depth()) obstacle_->walk_depth = 0;
      if (exit) std::ranges::copy(cx_.conditions.support(exit->guard), std::back_inserter(obstacle_->suspects));
      throw Refusal(*obstacle_);
    }
    return exits;
  }

  Context& cx_;
  EnteredLoop loop_;
  LoopShape shape_;
  Cost iteration_;                   // of the last that was probed
  std::optional<Refusal> obstacle_;  // why it could not be rolled
};

}  // namespace

std::vector<State> run_loop(Context& cx, Frame& frame, State entry) {
  const ir::Builder::From from(cx.builder, frame.code().statements[entry.pc].place);
  return Loop(cx, frame, std::move(entry)).run();
}

}  // namespace offload::eval
