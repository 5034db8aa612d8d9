// Which Fors run on the lanes of vectors, and which on threads.
#pragma once

#include <unordered_map>

#include "core/analysis/loop_analysis.h"
#include "core/jit/processor.h"
#include "core/targets/cpu/codegen/buffers.h"
#include "core/targets/cpu/codegen/lanes.h"
#include "core/targets/cpu/codegen/shortcuts.h"

namespace offload::cpu {

// A load or a store whose lanes are at most this far apart moves all that lies between them.
inline constexpr int64_t kMostShuffledStride = 4;

// Of each nest, one For at most has lanes: the one that a rough count of cycles favours. The outermost For with enough
// work has threads. Its tasks depend only on its count, so the number of threads changes no result.
class Schedule {
 public:
  struct Plan {
    int lanes = 1;
    // Whether a second copy of the body takes the lanes left over, so that the first needs no mask.
    bool has_epilogue = false;
    bool is_exact = false;    // no lanes are ever left over
    int64_t least_chunk = 0;  // of iterations for a task, or 0 if it has no threads
    int64_t task_weight = 1;  // see jit::Runtime
    double cycles = 0;        // of the whole loop, on one thread
    bool may_run_long = false;
    std::vector<Shortcut> shortcuts = {};
  };

  Schedule(const analysis::LoopAnalysis& analysis, const Buffers& buffers, const jit::Processor& processor);

  const Plan& plan(const ir::Op& loop) const { return plans_.at(&loop); }

 private:
  // What the lanes of a For would have to do.
  struct Survey {
    int ops = 0;
    int64_t widest = 0;  // in bytes, of the data that differ between lanes
    int carried = 0;     // the most vectors that one loop carries
    bool diverges = false;
  };

  double choose_lanes(const ir::Region& region);
  double choose_lanes(const ir::Op& loop);
  void choose_threads(const ir::Region& region);
  double bound_time(const ir::Region& region);
  void survey(const ir::Region& region, const Lanes& lanes, Survey& found) const;
  int count_lanes(const ir::Op& loop, const Lanes& lanes, const Survey& found) const;
  double cycles(const ir::Region& region, const Lanes& lanes, int count) const;
  double cycles(const ir::Op& op, const Lanes& lanes, int count) const;
  bool repeats_freely(const ir::Region& region, const Lanes& lanes) const;
  bool calls_kernels(const ir::Region& region) const;

  const analysis::LoopAnalysis& analysis_;
  const analysis::Implications implications_;
  const ir::Graph& graph_;
  const Buffers& buffers_;
  const jit::Processor& processor_;
  std::unordered_map<const ir::Op*, Plan> plans_;
  std::unordered_map<const ir::Op*, double> iteration_cycles_;
};

}  // namespace offload::cpu
