// Mutable objects. There is one heap for all paths: a store under a run-time branch keeps the old contents for the
// other paths, so states meet without touching the heap, and an array's updates form one chain that XLA does in place.
#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "core/eval/values/value.h"

namespace offload::eval {

// The elements of a Memory of plain data: an IR vector for each scalar in an element.
struct Columns {
  Objects members;     // the element's possible types; with more than one, the first vector holds its number here
  ir::Values vectors;  // none until something is stored
  // Elements at static positions, so that small arrays can stay static. The pending ones are not in `vectors` yet.
  std::map<int64_t, Value> items;
  std::vector<int64_t> pending;
};

// Where in the program, through one chain of calls, an object is made; or else which input it is.
enum class Site : uint64_t { kNone };

struct Cell {
  // The caller's own objects have age 0, and so has whatever they or an exception can reach.
  static constexpr uint32_t kVisible = 0;

  Object type = nullptr;
  // An object's fields, or the elements of a Memory that has no columns. After those comes its home, if it `has_home`.
  // Beside columns, a slot is the length of a Memory that has room; see room.h.
  Values slots;
  std::optional<Columns> columns;
  int64_t length = 0;                   // of a Memory, or all its room
  Condition born = Condition::kAlways;  // where the object exists
  uint32_t age = kVisible;              // the birth time of the oldest cell that can reach it
  std::optional<size_t> input;          // which of the call's inputs it is
  bool is_written = false;
  bool is_used = false;                       // of an input: the program has looked into it
  std::optional<CellId> fused_into;           // objects that never exist together can share a cell
  std::optional<CellId> twin_of;              // the object that it stands in for; see trace.h
  int proxy_level = 0;                        // if it is a proxy, that of its Stacking; see stacking.h
  Site site = Site::kNone;                    // of an object that holds a Memory, and of that Memory
  bool is_shared = false;                     // it is a Memory that several such objects hold
  std::optional<std::vector<CellId>> owners;  // all of those, unless it has come to stand for another Memory
  bool has_home = false;                      // it may have moved into a pool; see homes.h

  bool has_room() const { return columns && !slots.empty(); }
};

class Heap {
 public:
  // A point that the heap can go back to, for as long as this lives. Checkpoints nest.
  class Checkpoint {
   public:
    explicit Checkpoint(Heap& heap);
    Checkpoint(const Checkpoint&) = delete;
    Checkpoint& operator=(const Checkpoint&) = delete;
    ~Checkpoint();

    void restore();
    // Whether a cell existed already. Inputs always have, however late they were first seen.
    bool precedes(CellId id) const;
    // The earlier cells that have been edited since, as they were.
    std::map<CellId, Cell> edited() const;

   private:
    Heap& heap_;
    size_t log_size_;
    uint32_t time_;
  };

  // Notices edits of the cells that are older than it. Watches nest.
  class Watch {
   public:
    explicit Watch(Heap& heap) : heap_(heap), time_(heap.now()), outer_(std::exchange(heap.oldest_edited_, time_)) {}
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    ~Watch() { heap_.oldest_edited_ = std::min(heap_.oldest_edited_, outer_); }

    bool has_edited_older() const { return heap_.oldest_edited_ < time_; }

   private:
    Heap& heap_;
    uint32_t time_;
    uint32_t outer_;
  };

  // A cell's id is its birth time.
  uint32_t now() const { return static_cast<uint32_t>(cells_.size()); }
  CellId add(Cell cell);
  CellId resolve(CellId id) const;

  const Cell& operator[](CellId id) const { return cells_[index(resolve(id))].cell; }
  Cell& edit(CellId id);
  // For a change of representation that leaves the contents as they are, which `restore` need not undo.
  Cell& refine(CellId id) { return cells_[index(resolve(id))].cell; }

 private:
  struct Entry {
    Cell cell;
    uint64_t saved_in = 0;  // the epoch in which it was last logged
  };

  static size_t index(CellId id) { return static_cast<size_t>(id); }

  std::deque<Entry> cells_{1};  // no cell is born at time 0
  std::vector<std::pair<CellId, Cell>> log_;
  uint64_t epoch_ = 1;
  int checkpoints_ = 0;
  uint32_t oldest_edited_ = 0;
};

}  // namespace offload::eval
