// One call of a method: an interpreter of lowered IR that follows both sides of a run-time branch.
//
// States wait in reverse post-order and the earliest goes first, so all the states that can reach a statement have been
// merged before it runs. A loop runs as a whole when its header's iteration comes; see loop.h.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "core/eval/values/context.h"

namespace offload::eval {

struct State {
  size_t pc = 0;
  Condition guard = Condition::kAlways;
  Values variables;
};

// Where one iteration of a loop leads.
struct Iteration {
  std::optional<State> again;
  std::vector<State> exits;
};

class Frame {
 public:
  Frame(Context& cx, const Target& target, CallStyle style);
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;
  ~Frame();

  // Leaves the guard at the paths that return.
  Value run(Values arguments);

  // Runs the loop whose header the state is at, until each path is back there or outside.
  Iteration run_iteration(State start);

  const Code& code() const { return code_; }
  const Flow& flow() const { return flow_; }
  uint32_t start_time() const { return start_time_; }

 private:
  // A point where paths parted: how many states waited, and how many exceptions had been thrown.
  struct Fork {
    size_t waiting = 0;
    size_t thrown = 0;
  };
  struct Worklist {
    std::map<size_t, State> states;  // by rank
    std::vector<Fork> forks;         // those that have not joined again, the latest last

    void fork(size_t thrown) { forks.push_back({states.size(), thrown}); }
  };

  Iteration drain(Worklist& waiting, size_t loop);
  void advance(State state, Worklist& waiting);
  void count_visit(size_t pc, bool has_forked);
  void join(State& state, Worklist& waiting);
  void enqueue(State state, Worklist& waiting);
  void catch_exceptions(size_t from, const State& state, Worklist& waiting);

  // Returns the next statement, or kNone if the path ends here.
  size_t execute(State& state, Worklist& waiting);
  Value compute(const Statement& statement, const State& state);
  size_t branch(const Statement& statement, const State& state, Worklist& waiting);
  Value read(const Operand& operand, const State& state);
  Value peek(const Operand& operand, const State& state);

  Context& cx_;
  const Target& target_;
  const Code& code_;
  const Flow& flow_;
  const bool elides_checks_;
  const uint32_t start_time_;
  Alternatives returns_;
  std::map<size_t, int64_t> visits_;  // of each statement, if the flow is not reducible
};

}  // namespace offload::eval
