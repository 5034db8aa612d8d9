// Which elements of each tensor are only padding.
//
// An array whose size is known only at run time is a tensor of its largest size, and masks keep the rest of that from
// the results. This finds the limits that the masks imply, so that loops and kernels can stop at them.
#pragma once

#include <vector>

#include "core/targets/cpu/arrays/limits.h"

namespace offload::cpu {

// Nothing has to keep to a limit: computing more changes no result.
class PaddingAnalysis {
 public:
  explicit PaddingAnalysis(const ir::Graph& graph);

  // No result of the graph depends on an element outside these.
  const Limits& needed(ir::ValueId tensor) const;
  // Outside any of these, the elements have those bits.
  Limits filled(ir::ValueId tensor, int64_t bits) const;

  // Outside any of these, the elements are zeros of either sign.
  Limits zeros(ir::ValueId tensor) const;

  // The positions that an op has to go through: those of a Reduce's operand, of the values that an update stores, or
  // else of its result.
  Limits traversed(const ir::Op& op) const;
  // Those of `limits` that are on the dimensions that a Reduce folds away.
  Limits folded(const ir::Op& reduce, const Limits& limits) const;
  // On the rows of a Dot's second operand, where the terms beyond are zero.
  std::optional<Limit> depth(const ir::Op& dot) const;
  // On the batch of a kernel's call, as if its arrays had no other dimension.
  std::optional<Limit> batch(const ir::Op& call) const;

 private:
  struct Info {
    int depth = 0;                 // of its region
    std::optional<Limits> needed;  // nothing until a use has been seen
    int64_t filler = 0;
    Limits filled;
  };

  void find_fillers(const ir::Region& region, int depth);
  void find_filler(const ir::Op& op);
  void find_chosen_filler(const ir::Op& select);
  void find_computed_filler(const ir::Op& op);
  void find_needs(const ir::Region& region);
  Limits needed_of(const ir::Op& op, size_t operand) const;
  Limits needed_in_batch(const ir::Op& op, size_t operand) const;
  Limits needed_in_terms(const ir::Op& dot, size_t operand) const;
  Limits updated(const ir::Op& op) const;
  void need(ir::ValueId tensor, Limits limits);

  const ir::Graph& graph_;
  std::vector<Info> info_;  // by value, unless the graph has no mask
};

bool has_masks(const ir::Graph& graph);

}  // namespace offload::cpu
