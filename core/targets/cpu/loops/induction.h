// How many iterations a While has left, as a value at run time.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "core/analysis/loop_analysis.h"

namespace offload::cpu {

class Induction {
 public:
  // The builder's value for one from outside the loop, or for a counter as it is now.
  using Lookup = std::function<ir::ValueId(ir::ValueId)>;

  Induction(const analysis::LoopAnalysis& analysis, const ir::Op& loop);

  // The i64 states that move by a constant, by their parameters.
  const std::map<ir::ValueId, int64_t>& steps() const { return steps_; }
  // Whether only comparisons of counters with fixed limits end the loop.
  bool is_counted() const { return !has_other_exits_ && !tests_.empty(); }
  // Whether it ends in good time whatever is in the values that are computed within `outer`.
  bool is_bounded_within(const ir::Op& outer) const;

  // How far a sum of counters and fixed values moves in each iteration. Nothing if it has other terms.
  std::optional<int64_t> pace(const ir::Affine& form) const;
  static ir::ValueId emit(ir::Builder& b, const ir::Affine& form, const Lookup& lookup);

  // Counting the one that is about to start, unless something else ends the loop first.
  ir::ValueId emit_count(ir::Builder& b, const Lookup& lookup) const;

 private:
  // A comparison that must keep its outcome for the loop to go on.
  struct Test {
    ir::Function function = ir::Function::kEq;
    bool holds = false;
    ir::Affine left;
    ir::Affine right;
    int64_t pace = 0;  // of left - right
  };

  std::optional<Test> as_test(ir::ValueId flag, bool holds) const;
  static ir::ValueId emit_passes(ir::Builder& b, const Test& test, const Lookup& lookup);

  const analysis::LoopAnalysis& analysis_;
  const ir::Op& loop_;
  std::map<ir::ValueId, int64_t> steps_;
  std::vector<Test> tests_;
  std::vector<std::pair<ir::ValueId, bool>> fixed_tests_;
  bool has_other_exits_ = false;
};

}  // namespace offload::cpu
