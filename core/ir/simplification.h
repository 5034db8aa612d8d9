#pragma once

#include "core/ir/builder.h"
#include "core/ir/rules.h"

namespace offload::ir {

// An op that the builder is about to add. Its result is not empty.
class Simplification {
 public:
  Builder& b;
  const Values& in;
  const Type& type;  // of the result

  const Graph& graph() const { return b.graph(); }
  const Type& operand_type(size_t i) const { return b.type(in[i]); }

  // For an op whose elements are all taken from its first operand.
  Simpler rearranged(bool is_unchanged) const {
    if (is_unchanged) return in[0];
    const Op* inner = graph().defined_by<Broadcast>(in[0]);
    if (inner && b.type(inner->operands[0]).rank() == 0) return b.broadcast(inner->operands[0], type.shape);
    return std::nullopt;
  }
};

}  // namespace offload::ir
