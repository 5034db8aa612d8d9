// How each value differs between the lanes of a vector, when each lane runs one iteration of a loop.
#pragma once

#include <optional>
#include <set>
#include <unordered_map>

#include "core/ir/graph.h"

namespace offload::cpu {

// What an i64 gains from one lane to the next, so that one scalar stands for all. It is 0 for any value that all the
// lanes share, and nothing for one that takes a vector.
using Stride = std::optional<int64_t>;

class Lanes {
 public:
  // All values are shared.
  explicit Lanes(const ir::Graph& graph) : graph_(&graph) {}

  static Lanes of_loop(const ir::Graph& graph, const ir::Op& loop);
  // Each lane has parameters of its own.
  static Lanes of_function(const ir::Graph& graph);

  Stride stride(ir::ValueId value) const {
    const auto found = strides_.find(value);
    return found == strides_.end() ? Stride(0) : found->second;
  }

  // A cursor is that of the first lane that stores.
  bool is_cursor(ir::ValueId value) const { return cursors_.contains(value); }
  bool has_cursors() const { return !cursors_.empty(); }

  // Whether the lanes may take different numbers of iterations of an inner loop.
  bool diverges(const ir::Op& loop) const;

 private:
  void visit(const ir::Region& region);
  void visit_loop(const ir::Op& loop);
  void visit_branch(const ir::Op& branch);
  Stride derive(const ir::Op& op) const;

  const ir::Graph* graph_;
  std::unordered_map<ir::ValueId, Stride> strides_;
  std::set<ir::ValueId> cursors_;
};

}  // namespace offload::cpu
