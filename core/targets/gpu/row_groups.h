// Which ops of a region could share a pass over the rows of an array.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "core/ir/graph.h"
#include "core/targets/gpu/codegen/kernels.h"

namespace offload::gpu {

// Ops are sorted into stages. An op is in the stage of its latest operand if it needs only the same element or the same
// row of that, and otherwise in the next. So a path between two ops of a stage stays in it. A *group* is the
// reductions of like rows in a stage, with the ops of that stage that depend on them.
class RowGroups {
 public:
  struct Stage {
    std::vector<const ir::Op*> ops;
    std::map<Rows, std::set<ir::ValueId>> groups;
  };

  RowGroups(const ir::Graph& graph, const ir::Region& region);

  const std::vector<Stage>& stages() const { return stages_; }
  size_t stage_of(ir::ValueId value) const { return position(value).stage; }

  // Whether it is of this region, and an element of it can be computed where it is needed.
  bool is_expandable(ir::ValueId value) const { return position(value).is_expandable; }
  // Whether something that needs more than an element or a row of it uses it, or a reshape of it.
  bool must_be_stored(ir::ValueId value) const { return stored_.contains(value); }

 private:
  struct Position {
    size_t stage = 0;
    std::optional<Rows> rows = {};  // of its group
    bool is_expandable = false;
    bool is_opaque = false;  // its users are in later stages
  };

  Position position(ir::ValueId value) const;
  Position place(const ir::Op& op);
  Position after_operands(const ir::Op& op);
  void mark_stored(ir::ValueId value);

  const ir::Graph& graph_;
  std::vector<Stage> stages_;
  std::map<ir::ValueId, Position> positions_;
  std::set<ir::ValueId> stored_;
};

}  // namespace offload::gpu
