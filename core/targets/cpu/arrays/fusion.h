// Which tensors are computed by one nest of loops.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "core/targets/cpu/arrays/inlining.h"
#include "core/targets/cpu/arrays/space.h"

namespace offload::cpu {

// What an op takes from memory and from scalars, itself or through the ops that are inlined into it.
struct Reads {
  std::map<ir::ValueId, bool> values;  // with whether it is only read at the nest's own position
  Space space;
};

Reads find_reads(const ir::Graph& graph, const Inlining& inlining, const ir::Op& op);

// Elementwise ops and reductions over the same positions. Each uses the others only at its own position.
struct Fusion {
  std::vector<const ir::Op*> ops;  // in order
  Reads reads;
  // For reductions that keep some dimensions: the ranges of strides that they fold away.
  std::optional<std::set<std::pair<int64_t, int64_t>>> folded = {};

  static Fusion of(const ir::Graph& graph, const Inlining& inlining, const ir::Op& op);

  bool defines(ir::ValueId value) const;
  bool folds(const Space::Level& level) const;
  // Adds later ops, if they can share this nest.
  bool absorb(const ir::Graph& graph, const Fusion& later);
};

}  // namespace offload::cpu
