// Writes one function of generated code from a graph in loop form.
//
// Within a For that has lanes, each lane runs one iteration, as in ISPC. A value that the lanes share stays a scalar.
// An inner loop goes on while any lane does, under a mask, and an If is skipped if no lane needs it.
#pragma once

#include <optional>
#include <unordered_map>

#include "core/targets/cpu/codegen/memory.h"
#include "core/targets/cpu/codegen/runtime_calls.h"
#include "core/targets/cpu/codegen/schedule.h"

namespace offload::cpu {

// A graph, and what has been decided about it.
struct Planned {
  Planned(const ir::Graph& loops, const std::vector<bool>& is_expendable, const jit::Processor& target)
      : graph(loops),
        processor(target),
        analysis(loops),
        buffers(loops, is_expendable),
        schedule(analysis, buffers, target) {}

  const ir::Graph& graph;
  const jit::Processor& processor;
  const analysis::LoopAnalysis analysis;
  const Buffers buffers;
  const Schedule schedule;
};

// What the functions of one source share.
struct Source {
  Assembly assembly;
  std::function<Value(Routine&, ir::Function, const std::vector<Value>&)> library;
  int64_t scratch_bytes = 0;                     // in a result after all the others
  std::vector<const ir::Op*> sites = {nullptr};  // see jit::Runtime
};

class Writer {
 public:
  // The jit::Entry.
  static Routine write_entry(const Planned& planned, Source& source);
  // A function of scalars, or of vectors of `lanes`, called `%0`, `%1` and so on. Its only vectors are constants.
  static Routine write_function(const Planned& planned, Source& source, int lanes);

 private:
  using Scalars = std::vector<Value>;  // one for each scalar state of a loop

  enum class Role : uint8_t { kEntry, kTask, kFunction };

  // How a task gets values from the function that starts it.
  struct Captures {
    Writer* from = nullptr;
    std::string cells;  // in that function
    int64_t count = 0;
    size_t first_own_slot = 0;
  };

  Writer(const Planned& planned, Source& source, Role role);

  Value value(ir::ValueId id);
  Value vector(ir::ValueId id);
  // The value in the form that `like` has.
  Value conformed(ir::ValueId id, ir::ValueId like) { return lanes_.stride(like) ? value(id) : vector(id); }
  std::string locate(size_t number);
  std::string buffer(size_t number);
  std::string capture(const std::string& type, const std::string& name);
  Value capture(const Value& outer);

  void write(const ir::Region& region);
  void write(const ir::Op& op);
  Value compute(const ir::Op& op);
  bool shares_its_product(const ir::Op& op) const;
  Value scale(const ir::Op& select, const ir::Op& product);
  Access access(const ir::Op& op, int lanes);
  void write_store(const ir::Op& store);
  void write_reshape(const ir::Op& reshape);
  void write_call(const ir::Op& call);
  void write_branch(const ir::Op& branch);
  void write_moves(const Moves& moves);
  void write_results();

  // In loops.cpp.
  std::vector<ir::State> scalar_states(const ir::Op& loop) const;
  void write_loop(const ir::Op& loop);
  Scalars write_iterations(const ir::Op& loop, const Value& begin, const Value& end, const Scalars& first);
  Scalars write_in_order(const ir::Op& loop, const Value& begin, const Value& end, const Scalars& first);
  Value next_on_lanes(const ir::State& state);
  Scalars write_on_lanes(const ir::Op& loop, const Value& begin, const Value& end, const Scalars& first);
  Scalars write_on_threads(const ir::Op& loop, const Value& begin, const Value& end, const Scalars& first);
  void write_task(const ir::Op& loop, const Value& begin, const Value& end, const Value& chunk,
                  const std::string& partials);
  // Calls `finish` once the yields are known, on each path.
  void write_body(const ir::Op& loop, const std::function<void()>& finish);
  void write_paths(std::span<const ir::OpId> ops, std::span<const Shortcut> shortcuts,
                   const std::function<void()>& finish);
  std::optional<ir::Function> fold_of(const ir::Op& loop, const ir::State& state) const;
  Value neutral(const ir::Op& loop, const ir::State& state, int lanes) const;
  // A loop that runs once in a call would save nanoseconds, and LLVM's time grows with the square of a block's length.
  bool may_unroll() const { return loop_ != nullptr || role_ == Role::kFunction; }
  Value spread(const Value& x, Stride stride);
  Value masked(const Value& flags) { return mask_ ? math_(ir::Function::kAnd, *mask_, flags) : flags; }

  const Planned& planned_;
  const ir::Graph& graph_;
  Source& source_;
  const Role role_;
  Routine out_;
  Arithmetic math_;
  Memory memory_;
  RuntimeCalls runtime_;
  Captures captures_;
  std::unordered_map<ir::ValueId, Value> values_;  // of one with a stride, the first lane's. A known flag is a scalar

  Lanes lanes_;
  int lane_count_ = 1;
  size_t site_ = 0;
  const ir::Op* loop_ = nullptr;  // the innermost
  std::optional<Value> mask_;     // the lanes that are running, unless all are. At least one is
};

}  // namespace offload::cpu
