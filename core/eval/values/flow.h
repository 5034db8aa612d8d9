// The control flow of a method: the order in which to evaluate it, its loops and handlers, and what is live where.
#pragma once

#include <vector>

#include "core/eval/values/code.h"

namespace offload::eval {

class Flow {
 public:
  static constexpr size_t kNone = Statement::kNone;

  struct Point {
    size_t rank = kNone;     // in reverse post-order
    size_t loop = kNone;     // the header of the innermost loop that holds it
    size_t outer = kNone;    // for a header, that of the next loop out
    size_t handler = kNone;  // the innermost kEnter whose `try` holds it
    size_t caught = kNone;   // the innermost kEnter whose handler holds it
    bool is_join = false;
    bool is_tail = false;  // its value is returned with nothing more done, outside any `try`
    std::vector<size_t> successors;
    std::vector<size_t> predecessors;
  };

  explicit Flow(const Code& code);

  const Point& operator[](size_t pc) const { return points_[pc]; }
  // The statements that jump back to `pc`, which is a loop's header if there are any.
  std::vector<size_t> back_edges(size_t pc) const;
  bool is_within(size_t pc, size_t header) const;
  // False if a `@goto` enters a loop anywhere but at its top. Then no statement counts as being in a loop.
  bool is_reducible() const { return reducible_; }
  // The variables whose values on reaching `pc` may still be read.
  std::vector<size_t> live(size_t pc) const;

 private:
  using Bits = std::vector<uint64_t>;

  void link(size_t pc);
  void order();
  void find_loop(size_t header);
  bool is_returned(size_t pc) const;
  void find_liveness() const;

  const Code& code_;
  std::vector<Point> points_;
  std::vector<size_t> order_;
  bool reducible_ = true;
  mutable std::vector<Bits> live_;  // on demand: most methods never meet two states
};

}  // namespace offload::eval
