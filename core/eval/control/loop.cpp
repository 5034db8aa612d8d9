#include "core/eval/control/loop.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "core/eval/control/prefix.h"
#include "core/eval/control/rolling.h"
#include "core/eval/values/limits.h"

namespace offload::eval {
namespace {

// A loop is unrolled if it ends within these. Iterations that emit nothing count only as steps.
constexpr int kProbeIterations = 6;
constexpr size_t kProbeOps = 400;
constexpr int64_t kProbeSteps = 200'000;

uint64_t mix(uint64_t hash, const void* pointer) {
  return (std::rotl(hash, 7) ^ reinterpret_cast<uintptr_t>(pointer)) * 0x9e3779b97f4a7c15;
}

LoopKey key_of(const Context& cx) {
  uint64_t hash = 0;
  for (const CallSite& site : cx.stack) hash = mix(hash, site.code) + site.pc;
  return static_cast<LoopKey>(hash);
}

class Loop {
 public:
  Loop(Context& cx, Frame& frame, State entry) : cx_(cx), loop_{frame, std::move(entry), {}} {
    loop_.live = frame.flow().live(loop_.entry.pc);
    cx.stack.back().pc = loop_.entry.pc;
    shape_.facts.key = key_of(cx);
  }

  Exits run() {
    const LoopKey key = shape_.facts.key;
    if (cx_.decisions.unrolled.contains(key)) return unroll(loop_.entry, {});
    const auto typed_key = static_cast<LoopKey>(mix(static_cast<uint64_t>(key), cx_.activations.back().target));
    if (const auto known = cx_.walks_objects.find(typed_key); known != cx_.walks_objects.end()) {
      obstacle_ = known->second;
      return unroll(loop_.entry, {});
    }
    const auto split = cx_.has_prefix.find(key);
    const bool has_prefix = split != cx_.has_prefix.end() && split->second;
    // Probing a loop in each evaluation of the loops around it would take time exponential in their depth.
    if (const auto known = cx_.rolled_before.find(key); !has_prefix && known != cx_.rolled_before.end()) {
      shape_ = known->second;
    } else if (std::optional<Exits> exits = probe()) {
      return *std::move(exits);
    }
    if (std::optional<Exits> exits = has_prefix ? std::nullopt : try_whole(typed_key)) return *std::move(exits);
    const bool needs_counter = obstacle_ && obstacle_->static_depth > cx_.builder.depth();
    const bool may_split = has_prefix || (needs_counter && !cx_.has_prefix.contains(key));
    if (std::optional<Rolled> prefix = may_split ? try_prefix() : std::nullopt) return finish(*std::move(prefix));
    return unroll(loop_.entry, {});
  }

 private:
  std::optional<Exits> try_whole(LoopKey typed_key) {
    try {
      return roll_whole(cx_, loop_, shape_).exits;
    } catch (Refusal& refusal) {
      if (refusal.is_final) throw;
      if (refusal.walk_depth == cx_.builder.depth() + 1) cx_.walks_objects.emplace(typed_key, refusal);
      obstacle_ = std::move(refusal);
    }
    return std::nullopt;
  }

  std::optional<Rolled> try_prefix() {
    std::optional<Rolled> prefix;
    try {
      prefix = roll_prefix(cx_, loop_, shape_.facts);
    } catch (Refusal& refusal) {
      if (refusal.is_final) throw;
      if (!obstacle_) obstacle_ = std::move(refusal);
    }
    cx_.has_prefix.try_emplace(shape_.facts.key, prefix.has_value());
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
      if (!loop_.take_iteration(state, exits)) {
        attempt.keep();
        return exits;
      }
      if (loop_.second.empty()) loop_.second = loop_.live_values(state);
      if (graph.op_count() > before) ++iterations;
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
      const bool is_to_blame = obstacle_ && iterations > kProbeIterations && cx_.usage().effort() > 2 * before;
      if (refusal.excess == Refusal::Excess::kNone || refusal.is_explained || !is_to_blame) throw;
      refusal.construct = obstacle_->construct + ", in a loop that is too long to unroll";
      refusal.hint = obstacle_->hint;
      refusal.stack = obstacle_->stack;
      refusal.is_explained = true;
      throw;
    }
  }

  Exits take_iterations(State state, Exits exits, int64_t& iterations) {
    for (; loop_.take_iteration(state, exits); ++iterations) {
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
  std::optional<Refusal> obstacle_;  // why it could not be rolled
};

}  // namespace

std::vector<State> run_loop(Context& cx, Frame& frame, State entry) {
  const ir::Builder::From from(cx.builder, frame.code().statements[entry.pc].place);
  return Loop(cx, frame, std::move(entry)).run();
}

}  // namespace offload::eval
