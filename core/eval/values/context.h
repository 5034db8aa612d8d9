// The state of one evaluation, which every part of the evaluator shares.
#pragma once

#include <memory>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "core/eval/values/budget.h"
#include "core/eval/values/flow.h"
#include "core/eval/values/heap.h"
#include "core/eval/values/host.h"
#include "core/eval/values/padding.h"
#include "core/eval/values/refusal.h"
#include "core/eval/values/request.h"
#include "core/eval/values/traces.h"
#include "core/eval/values/value.h"
#include "core/signature/signature.h"

namespace offload::eval {

// A loop as reached through one chain of calls.
enum class LoopKey : uint64_t {};

// A module and the name of a global; or `nothing` and an object that a method has captured.
using StateName = std::pair<Object, Object>;

// A global that printing a value may read; see shown_state.h.
struct ShownState {
  Object type = nullptr;  // of that value
  std::vector<CallSite> stack;
  bool is_written = false;  // by the printing itself
};

// What earlier tries at the same call have shown to be necessary.
struct Decisions : Request {
  std::set<std::string> specialized;  // the paths of inputs
  std::set<LoopKey> unrolled;
  std::set<StateName> shown;  // the globals that printing may read, and that the program changes
  // The paths of inputs that a call back to Julia is given, and that the program uses too.
  std::set<std::string> copied;
  bool uses_summaries = true;
  bool may_give_up = true;  // false if the program has effects that cannot wait until its end

  int64_t room = 0;            // in elements, once any is needed; see room.h
  std::set<Site> roomy;        // the objects whose memory has that
  std::vector<Object> pooled;  // the types whose objects can move into a pool; see homes.h
  // Pools that only make the program better are done without if they lead to a refusal.
  enum class SparePools : uint8_t { kUnused, kUsed, kBarred };
  SparePools spare_pools = SparePools::kUnused;

  std::set<const Target*> recursive;  // see recursion.h
  // Those of them whose calls would each keep room, with the positions of the arguments that change from call to call.
  std::map<const Target*, std::set<size_t>> pooling;
  std::map<const Target*, Refusal> followed;  // those that could not be rolled, with the reason

  // Takes back the decisions on room and pools. Those that are still needed are made again.
  void forget_room() {
    room = 0;
    roomy.clear();
    pooled.clear();
  }

  size_t count() const {
    return specialized.size() + unrolled.size() + shown.size() + copied.size() + roomy.size() + pooled.size() +
           recursive.size() + pooling.size();
  }
};

// Thrown when the decisions have grown, and what has been evaluated so far does not respect them.
struct Restart {};

// The objects that the function has reached; see inputs.h.
struct InputTable {
  struct Unread {
    Object object = nullptr;
    bool is_structure = false;
  };
  struct Scalar {
    size_t input = 0;
    int64_t example = 0;
  };

  struct PairHash {
    size_t operator()(const std::pair<Object, Object>& pair) const noexcept {
      return reinterpret_cast<size_t>(pair.first) * 31 + reinterpret_cast<size_t>(pair.second);
    }
  };

  std::vector<Input> inputs;
  std::vector<size_t> parameters;
  std::map<std::pair<const void*, int64_t>, CellId> cells;  // by address, and length if it is storage
  std::unordered_map<CellId, Unread> unread;                // cells are filled in when first looked into
  std::unordered_map<CellId, Values> initial_slots;
  std::unordered_map<ir::ValueId, Scalar> integers;                      // the parameters that could be specialised on
  std::unordered_map<std::pair<Object, Object>, Value, PairHash> roots;  // literals and globals
  std::map<int64_t, std::pair<size_t, Value>> ties;                      // the first input of each, and its extent

  // By input; see footprints.h.
  std::unordered_map<size_t, CellId> marks;
  std::set<size_t> rewritten;

  // A vector of objects that the host packs into a pool for each call; see homes.h.
  struct Packed {
    CellId owner{};
    size_t slot = 0;  // which holds the elements
    size_t input = 0;
    Object example = nullptr;  // the column
  };
  std::vector<Packed> packed;
};

// The accesses of one lane of a parallel loop to the memory from before that loop; see lanes.h.
struct LaneAccesses {
  struct Write {
    ir::ValueId position{};
    Condition condition = Condition::kNever;
    ir::Values scalars;
  };

  const Heap::Checkpoint* start = nullptr;
  int depth = 0;  // of the map's body
  Condition entry = Condition::kAlways;
  std::map<CellId, Write> writes;
  std::set<std::pair<CellId, std::optional<ir::ValueId>>> reads;  // no position: many elements
};

// A loop that reads some vectors through proxies; see stacking.h.
struct Stacking {
  Stacking* outer = nullptr;
  int level = 1;  // one more than the outer one's
  std::set<CellId> memories = {};
  std::set<CellId> sources = {};  // of its proxies
  std::set<CellId> written = {};
};

// The circumstances of a call.
struct CallStyle {
  bool inbounds = false;      // it is under @inbounds
  bool is_tail = false;       // the caller returns its result
  bool is_iteration = false;  // it is one iteration of a tail recursion that runs as a loop
};

// A call in progress.
struct Activation {
  const Target* target = nullptr;
  CallStyle style;
  Condition entry = Condition::kAlways;
  int64_t effort_before = 0;
};

// How a library's tests for special values are answered; see shortcuts.h.
struct Shortcuts {
  bool are_taken = false;
  std::optional<CellId> passed;  // in a general case, a flag that is set once one of them would have held
};

// An IR loop that has been built.
struct RolledLoop {
  LoopKey key{};
  bool is_counted = false;  // it showed no run-time exit
};

// What is known of how to roll a loop.
struct LoopShape {
  RolledLoop facts;
  int peeled = 0;  // iterations that are needed beforehand
  int period = 1;  // iterations in the IR loop's body
};

// The calls of one method instance so far; see summaries.h.
struct CallHistory {
  std::vector<std::shared_ptr<const struct Summary>> summaries;
  int active = 0;  // calls in progress
  int costly_calls = 0;
  int unused = 0;          // summaries made since one was last used again
  bool is_ripe = false;    // it is worth summaries
  bool is_barred = false;  // it could not be isolated
};

// A call that is being evaluated for abstract arguments.
struct Isolation {
  const Target* target = nullptr;
  size_t callers = 0;                // the activations outside it
  std::map<CellId, bool> stand_ins;  // for the objects that those reach, with whether each is the caller's
};

// Thrown when that call needs more than those tell.
struct NotIsolated {};

// What the primitives for tasks keep; see task_primitives.cpp.
struct Tasks {
  Value running;                               // the rules' record of the task, unless it is the caller's
  std::optional<LoopKey>* promised = nullptr;  // the loop that the user says is independent, once it has been entered
  int64_t synchronizations = 0;                // so far. One within that loop voids the promise
};

struct Context;
// Refuses the program if its evaluation has grown too long or is over its budget, and lets the user stop it. Restarts
// one that has long been looking for further decisions in vain.
void check_limits(Context& cx);

// The functions that have no Julia code to evaluate. Many of them make calls themselves, so calls find them here.
struct Natives {
  Value (*call)(Context&, Values arguments, CallStyle style);
  Value (*call_builtin)(Context&, Object function, Values arguments, CallStyle style);
  Value (*call_primitive)(Context&, std::string_view name, std::span<const Value> arguments);
};

struct Context {
  Context(Host& julia, Natives own, Decisions& so_far, Budget& left)
      : host(julia),
        natives(own),
        known(julia.known()),
        decisions(so_far),
        budget(left),
        may_give_up(so_far.may_give_up) {}

  Host& host;
  Natives natives;
  const Known& known;
  Decisions& decisions;
  Budget& budget;
  ir::Builder builder;
  Conditions conditions{builder, [this] { check_limits(*this); }};
  Heap heap;
  InputTable table;
  PaddedPlaces padded_places{builder};

  // Exactly when the current statement runs. An operation that throws on some paths narrows it.
  Condition guard = Condition::kAlways;
  // Where no exception has been thrown that nothing will catch. Elsewhere only visible cells matter.
  Condition alive = Condition::kAlways;
  // What must hold for the body of the innermost IR loop to run at all.
  Condition assumed = Condition::kAlways;
  Alternatives thrown;  // exceptions on their way out, and when. Each is a Raised; see exceptions.h
  Traces traces;
  int open_tries = 0;
  bool may_give_up;  // see GaveUp in src/primitives.jl
  Value handled;     // the Raised of the innermost `catch`

  std::vector<Effect> effects;
  std::vector<CallSite> first_effect;
  std::optional<CellId> conversation;                        // see primitives/collectives.h
  std::map<std::string, std::vector<CallSite>> first_calls;  // of each routine, and of a collective, by name
  std::map<ir::Place, std::vector<CallSite>> first_loops;    // that stayed loops, for each line
  bool has_asked_for_float64 = false;
  std::map<StateName, ShownState> shown;
  std::map<CellId, Object> lent;  // the inputs that calls back to Julia are given themselves; see host_calls.h
  Tasks tasks;
  size_t token = 0;                                              // see Signature
  std::set<std::tuple<size_t, Object, size_t>> atomic_accesses;  // of an input's field, to read or to write

  std::vector<CallSite> stack;
  std::vector<Activation> activations;  // one for each of those
  std::unordered_map<const Target*, CallHistory> instances;
  Isolation* isolation = nullptr;
  bool may_summarize = true;
  bool has_used_summaries = false;
  int64_t steps = 0;
  std::optional<int64_t> last_decision;  // its step; the evaluation then goes on only to find more
  struct Prefix* prefix = nullptr;       // the innermost that is being evaluated; see prefix.h
  Stacking* stacking = nullptr;          // the innermost
  bool is_simd = false;                  // the innermost IR loop is a `@simd` loop
  bool is_rewriting = false;             // stores may put back what is there; see Primitives.rewriting
  int derivative_order = 0;              // how many differentiations are waiting for the result of this code
  Shortcuts shortcuts;
  std::unordered_map<ir::ValueId, std::vector<CallSite>> sites;  // of the values that may prove to have no derivative
  std::vector<Refusal> unavailable;                              // see unavailable.h
  std::vector<LaneAccesses*> lanes;                              // outermost first
  std::vector<bool> unrollable;  // for each open IR region: whether its iterations can be evaluated one by one instead
  std::unordered_map<ir::ValueId, RolledLoop> loops;  // by first result
  std::unordered_map<LoopKey, LoopShape> rolled_before;
  std::unordered_map<LoopKey, Refusal> walks_objects;  // keyed by the calls' signatures too
  std::unordered_map<LoopKey, bool> has_prefix;        // if it cannot be rolled whole
  std::unordered_map<Object, Value> pools;             // by the type of their objects
  bool pools_arrays = false;                           // those of run-time size are made in their pool; see recursion.h
  std::unordered_map<Site, int> choices;               // among the objects in a Memory, by a run-time position
  std::unordered_map<const Target*, class Recursion*> recursions;  // those that are being rolled
  std::unordered_map<std::string_view, Object> rules_functions;
  std::unordered_map<const Code*, Flow> flows;
  std::unordered_map<Object, const struct Builtin*> builtins;  // those met so far

  Usage usage() const { return {steps, conditions.work(), builder.graph().op_count(), instances.size()}; }
  bool is_reachable() const { return guard != Condition::kNever; }
};

// Evaluation that may be discarded. Unless it is kept, leaving its scope puts the context back as it was; the ops
// that it emitted are then dead code.
class Attempt {
 public:
  explicit Attempt(Context& cx);
  Attempt(const Attempt&) = delete;
  Attempt& operator=(const Attempt&) = delete;
  ~Attempt();

  void keep() { kept_ = true; }
  const Heap::Checkpoint& start() const { return heap_; }
  // The exceptions thrown since the start.
  std::span<const Alternative> thrown() const { return std::span(cx_.thrown).subspan(thrown_); }
  // The same, taken off the context.
  Alternatives take_thrown();

 private:
  Context& cx_;
  Heap::Checkpoint heap_;
  Condition guard_;
  Condition alive_;
  Condition assumed_;
  size_t thrown_;
  size_t lanes_;
  std::map<CellId, LaneAccesses::Write> lane_writes_;
  int depth_;
  bool kept_ = false;
};

// Gives a variable a value until the end of the scope.
template <class T>
class Scoped {
 public:
  Scoped(T& variable, T value) : variable_(variable), saved_(std::exchange(variable, std::move(value))) {}
  Scoped(const Scoped&) = delete;
  Scoped& operator=(const Scoped&) = delete;
  ~Scoped() { variable_ = std::move(saved_); }

 private:
  T& variable_;
  T saved_;
};

// Of the current statement.
Site current_site(const Context& cx);

// A function of the module Rules, by a name that is a literal, and a call of one.
Object rules_function(Context& cx, std::string_view name);
Value call_rules(Context& cx, std::string_view name, Values arguments);

// Remembers where a value comes from, in case differentiation has to refuse it.
ir::ValueId note_site(Context& cx, ir::ValueId value);

Refusal make_refusal(const Context& cx, std::string construct, std::string hint, ir::Values suspects);
[[noreturn]] void refuse(const Context& cx, std::string construct, std::string hint, ir::Values suspects = {});

}  // namespace offload::eval
