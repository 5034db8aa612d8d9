// Where each vector is, in a graph in loop form.
//
// The IR's vectors are values, and a store makes a new one. Here a store works in place if nothing needs the old value
// afterwards, and on a copy otherwise. Each vector is in a *slot*, which holds a pointer as a register holds a number.
// When an iteration leaves its state in other slots than it started from, the slots swap their pointers.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "core/ir/graph.h"

namespace offload::cpu {

// Smaller vectors are on the stack, where LLVM can make registers of them.
inline constexpr int64_t kMostStackBytes = 256;

struct Slot {
  enum class Memory : uint8_t { kScratch, kStack, kBuffer, kConstant };

  Memory memory = Memory::kScratch;
  int64_t bytes = 0;
  size_t buffer = 0;  // among the operands and then the results
  const ir::Constant* constant = nullptr;
};

struct Move {
  bool is_swap = false;
  size_t to = 0;
  size_t from = 0;
};
using Moves = std::vector<Move>;

class Buffers {
 public:
  // The moves around an op.
  struct Site {
    Moves before;
    Moves after_body;
    Moves instead_of_body;    // of an If
    size_t first_slot = 0;    // the slots that the body of a For has to itself start here
    bool is_in_place = true;  // each iteration only stores to its state
    bool allocates = false;   // its body makes or moves some vector
  };

  // It may write to a parameter that `is_expendable`.
  Buffers(const ir::Graph& graph, const std::vector<bool>& is_expendable);

  const std::vector<Slot>& slots() const { return slots_; }
  size_t slot_of(ir::ValueId vector) const;
  const Site& site(const ir::Op& op) const { return sites_.at(&op); }
  // The slots of different groups never point to the same memory.
  size_t group(size_t slot) const;

  // The moves at the end, and after them each result's slot, if it is a vector.
  const Moves& final_moves() const { return final_moves_; }
  const std::vector<std::optional<size_t>>& result_slots() const { return result_slots_; }
  // Whether a result is then sure to be in its own buffer.
  bool is_settled(size_t result) const;
  // Whether it has been there from the start, and only stores have changed it.
  bool is_updated_in_place(size_t result) const;

  // For each parameter that is written, the result that shares its buffer. It may be one beyond the graph's.
  const std::map<size_t, size_t>& overwritten() const { return overwritten_; }
  size_t result_count() const { return result_count_; }

 private:
  struct Lifetime {
    const ir::Region* region = nullptr;  // that may release it
    const ir::Op* last_user = nullptr;   // in that region, or null for its yields
    int last_uses = 0;                   // by that op, or by the yields
  };

  void find_lifetimes(const ir::Region& region);
  void choose_homes();
  std::optional<ir::ValueId> predecessor(ir::ValueId vector) const;

  void assign(const ir::Region& region);
  void assign(const ir::Op& op, const ir::Region& region);
  void assign_body(const ir::Op& op, const std::vector<size_t>& homes);

  size_t add(Slot slot);
  size_t fresh(const ir::Type& type, std::optional<ir::ValueId> result);
  size_t read(ir::ValueId vector);
  size_t take(ir::ValueId vector, std::optional<ir::ValueId> result, const ir::Op* user, const ir::Region& region,
              Moves& moves);
  bool dies_at(ir::ValueId vector, const ir::Op* user, const ir::Region& region) const;
  void release(ir::ValueId vector);
  bool is_vector(ir::ValueId value) const { return graph_.type(value).rank() > 0; }

  const ir::Graph& graph_;
  std::vector<Lifetime> lifetimes_;
  std::vector<std::optional<size_t>> slot_of_;
  std::unordered_map<ir::ValueId, size_t> homes_;  // the result's slot that a value had best be made in
  std::set<ir::ValueId> owners_;                   // the values that have yet to give up their slots
  std::set<size_t> free_;
  std::vector<Slot> slots_;
  std::vector<size_t> groups_;
  std::vector<int> releases_;
  std::set<size_t> swapped_;
  std::set<size_t> written_;
  int allocations_ = 0;
  std::unordered_map<const ir::Op*, Site> sites_;
  Moves final_moves_;
  std::vector<std::optional<size_t>> result_slots_;
  std::vector<size_t> result_homes_;
  std::map<size_t, size_t> overwritten_;
  size_t result_count_ = 0;
};

}  // namespace offload::cpu
