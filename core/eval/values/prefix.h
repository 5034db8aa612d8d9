// Index-set splitting. A loop may need a size that follows from its counter, as one over batches does whose last is
// smaller. Its *prefix* is the first iterations, in all of which each test of the counters has the same answer. Those
// answers are static within the prefix, so it can stay a loop.
#pragma once

#include "core/eval/values/context.h"

namespace offload::eval {

struct Prefix {
  // A test whose answer changes sooner than the first, or not within the second, tells nothing of where to split.
  static constexpr int64_t kShortest = 8;
  static constexpr int64_t kEndless = int64_t{1} << 31;

  ir::ValueId iteration{};    // counts from 0
  int64_t length = kEndless;  // the first iteration in which an answer changes
  int64_t horizon = 0;        // the last, near which the whole loop is likely to end
  Prefix* outer = nullptr;
};

// An i1. If that is to be a constant, a prefix that is being evaluated may get shorter.
ir::ValueId compare_integers(Context& cx, ir::Function comparison, ir::ValueId a, ir::ValueId b);

}  // namespace offload::eval
