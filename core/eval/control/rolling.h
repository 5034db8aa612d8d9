// Makes an IR loop of the iterations of a Julia loop.
#pragma once

#include <optional>
#include <vector>

#include "core/eval/control/frame.h"

namespace offload::eval {

using Exits = std::vector<State>;

// A loop that a frame is about to enter.
struct EnteredLoop {
  Frame& frame;
  State entry;
  std::vector<size_t> live;  // the variables at its header
  Values second = {};        // their values when the second iteration starts, if that has been seen

  Values live_values(const State& state) const;
  // Runs one iteration in line. False if the loop is over.
  bool take_iteration(State& state, Exits& exits) const;
};

struct Rolled {
  Exits exits;
  std::optional<State> after_prefix;
  int64_t likely_rest = 0;  // how many iterations follow the prefix
};

// Both throw a Refusal if the iterations cannot be rolled, and then leave nothing behind.
Rolled roll_whole(Context& cx, const EnteredLoop& loop, const LoopShape& shape);
// Nothing if the loop has no counters.
std::optional<Rolled> roll_prefix(Context& cx, const EnteredLoop& loop, const RolledLoop& facts);

}  // namespace offload::eval
