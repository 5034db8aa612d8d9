// The ops that only rearrange elements, all described alike: as a walk through their operand.
#pragma once

#include <optional>

#include "core/ir/builder.h"

namespace offload::cpu {

// Element i... of a tensor of `shape` is at position `offset + sum(strides * i)` of another.
struct Walk {
  ir::Dims shape;
  ir::Dims strides;
  int64_t offset = 0;

  // The same walk with as few dimensions as can be.
  Walk coalesced() const;
  // Whether it comes to some position more than once.
  bool repeats() const { return !ir::are_distinct(shape, strides); }

  // Where the element is that has the position `at` in the walk's own order.
  ir::ValueId position(ir::Builder& b, ir::ValueId at) const;
};

// For an op that is such a walk through its first operand, but for any offset that is only known at run time. An Iota
// is one too, whose elements are the positions themselves.
std::optional<Walk> walk_of(const ir::Graph& graph, const ir::Op& op);

// The position of the box that a DynamicSlice or a DynamicUpdate has at `starts`.
ir::ValueId corner(ir::Builder& b, const ir::Dims& whole, const ir::Dims& box, std::span<const ir::ValueId> starts);

// The value that has the same elements in the same order, before any Reshape or Barrier, or any select that only
// leaves some of them undefined.
ir::ValueId underlying(const ir::Graph& graph, ir::ValueId tensor);

}  // namespace offload::cpu
