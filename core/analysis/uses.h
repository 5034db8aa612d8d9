#pragma once

#include <algorithm>
#include <vector>

#include "core/ir/graph.h"

namespace offload::analysis {

// Who uses each value, and where.
class Uses {
 public:
  explicit Uses(const ir::Graph& graph) : users_(graph.value_count()), regions_(graph.value_count()) {
    record(graph, graph.main);
  }

  // One entry for each use. A yield is a null op.
  const std::vector<const ir::Op*>& of(ir::ValueId value) const { return users_[index(value)]; }

  // Whether the ops that use `value` are exactly these, and run just as often as its definition. Fusing a value into a
  // user inside a loop would compute it again on every iteration.
  bool are_only(ir::ValueId value, std::initializer_list<const ir::Op*> ops) const {
    const auto is_beside = [&](const ir::Op* op) {
      return op && regions_[index(op->result())] == regions_[index(value)];
    };
    return std::ranges::is_permutation(of(value), ops) && std::ranges::all_of(ops, is_beside);
  }

  // The op that `value` could be fused into, if there is one and it is a K.
  template <class K>
  const ir::Op* sole(ir::ValueId value) const {
    const ir::Op* user = of(value).empty() ? nullptr : of(value).front();
    return user && user->as<K>() && are_only(value, {user}) ? user : nullptr;
  }

 private:
  void record(const ir::Graph& graph, const ir::Region& region) {
    for (const ir::OpId id : region.ops) {
      const ir::Op& op = graph.op(id);
      for (const ir::ValueId operand : op.operands) users_[index(operand)].push_back(&op);
      for (const ir::ValueId result : op.results) regions_[index(result)] = &region;
      record(graph, op.body);
    }
    for (const ir::ValueId yield : region.yields) users_[index(yield)].push_back(nullptr);
  }

  std::vector<std::vector<const ir::Op*>> users_;
  std::vector<const ir::Region*> regions_;
};

}  // namespace offload::analysis
