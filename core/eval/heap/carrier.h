// Carries values, and the heap that they reach, across the boundary of an IR region as a flat list of IR values.
//
// A cell is *fixed* if something out of the carrier's sight may refer to it: it keeps its identity, and only its
// contents are carried. Any other cell is *movable*, and is renamed to the carried cell that stood at the place where
// it is first reached. So `x = A * x`, which makes a new array in each iteration, and `u, v = v, u` both leave the same
// shape of heap after every iteration.
#pragma once

#include <deque>
#include <map>

#include "core/eval/heap/pattern.h"
#include "core/eval/values/context.h"

namespace offload::eval {

class Carrier {
 public:
  // The values of the roots, then the contents of the carried cells. What is missing does not matter.
  struct Load {
    std::vector<std::optional<Value>> roots;
    std::map<CellId, Value> cells;
  };

  // Starts from the values on entry to a region, before it is opened. Cells born at `youngest_fixed` or later are
  // movable, unless an older one reaches them.
  Carrier(Context& cx, const Values& roots, uint32_t youngest_fixed);

  const Load& entry() const { return entry_; }
  // The greatest change to any pattern since this was last asked.
  Pattern::Change take_change() { return std::exchange(change_, Pattern::Change::kNone); }

  // Widens the roots' patterns for the scalars that differ in `later`, without evaluating the region.
  void anticipate(const Values& later);

  // The end of the region that began at `start`: the roots again under `condition`, and each cell that was written.
  // The patterns widen to include it.
  Load collect(const Heap::Checkpoint& start, Condition condition, const Values& roots);
  // The two halves of that. The first may leave out the cells that another carrier renames.
  void enter_edited(const Heap::Checkpoint& start, const Carrier* other = nullptr);
  Load collect_entered(const Heap::Checkpoint& start, Condition condition, const Values& roots);
  // For each carried cell that some object moves to in the last load, that object.
  std::map<CellId, Value> sources() const;
  bool carries(CellId id) const { return cells_.contains(id); }
  // Adds a root to the last load collected, for a value that is needed only after the region. Returns its number.
  size_t add_result(Load& load, Condition condition, const Value& value);

  ir::Values flatten(const Load& load) const;
  // Writes the carried cells, and returns the roots. Takes what it needs off `in`.
  Values instantiate(std::span<const ir::ValueId>& in) const;
  // The same, with new objects in place of the carried cells, which must all be movable. Any other cell that has an
  // entry in `names` is replaced by that.
  Values instantiate_anew(std::span<const ir::ValueId>& in, std::map<CellId, Value> names) const;
  // Says that a result is needed only under the present guard. The objects that it alone has exist only there, and so
  // can share cells with those of other paths.
  void confine(size_t result) const;

 private:
  struct Carried {
    Pattern pattern;
    uint32_t age = 0;
    bool is_movable = false;
  };
  // Where a value stands: within a root's or a cell's pattern.
  struct Place {
    const Pattern* pattern = nullptr;
    std::vector<size_t> path;
  };
  struct Move {
    CellId from{};
    CellId to{};
    Condition condition = Condition::kNever;
  };

  Pattern& add_root();
  Pattern& add_cell(CellId id, bool is_movable);
  void enter(const Value& value);
  void enter_cell(CellId id, const Value& all, bool is_movable);
  bool is_movable(CellId id) const;
  Value rename(const Value& value, Condition condition, Place& place);
  Value rename_cell(CellId id, Condition condition, const Place& place);
  CellId find_carried(CellId id, Condition condition, const Place& place);
  void settle(Load& load);
  void widen(Pattern& pattern, const Value& value);

  Context& cx_;
  const int depth_;
  const Condition guard_;
  const Condition alive_;
  const Condition assumed_;
  const uint32_t youngest_fixed_;
  std::deque<Pattern> roots_;
  std::map<CellId, Carried> cells_;
  // The roots and cells in flat order. It only grows at the end, so a result does not move what came before.
  std::vector<std::variant<size_t, CellId>> order_;
  Load entry_;
  Pattern::Change change_ = Pattern::Change::kNone;

  // Of the load being collected.
  const Heap::Checkpoint* start_ = nullptr;
  std::vector<Move> moves_;
  size_t settled_ = 0;
};

}  // namespace offload::eval
