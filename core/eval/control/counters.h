// What changes by a known step within a loop's prefix; see values/prefix.h.
#pragma once

#include <vector>

#include "core/eval/values/context.h"

namespace offload::eval {

// The static Ints that move by a step in each iteration, among a loop's variables and in their immutable fields.
class Counters {
 public:
  // From the variables in two successive iterations.
  Counters(Context& cx, const Values& first, const Values& second);

  bool is_empty() const { return counters_.empty(); }

  // `values`, with the counters of `start` as they are after so many iterations.
  Values advanced(Values values, const Values& start, ir::ValueId iterations) const;
  // Forgets those that `values` does not have just so, and returns whether there are none.
  bool confirm(const Values& values, const Values& start, ir::ValueId iterations);

 private:
  struct Counter {
    std::vector<size_t> path;  // a variable, and then fields
    int64_t step = 0;
  };

  void find(const Values& first, const Values& second, std::vector<size_t>& path);
  std::optional<ir::Affine> expected(const Counter& counter, const Values& start, ir::ValueId iterations) const;

  Context& cx_;
  std::vector<Counter> counters_;
};

}  // namespace offload::eval
