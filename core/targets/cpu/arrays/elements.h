// One element of a tensor, as scalar code.
#pragma once

#include <map>
#include <optional>
#include <utility>

#include "core/ir/builder.h"

namespace offload::cpu {

// Whether any one element of the op's result can be had without the others.
bool has_elements(const ir::Op& op);

// The elements of a source graph's values, built into another graph. Positions count from 0, in Julia's order. One
// that is outside gives some value, and does no harm.
class Elements {
 public:
  // What the values of the source have become.
  class Bindings {
   public:
    virtual ~Bindings() = default;
    virtual ir::ValueId scalar(ir::ValueId old) = 0;
    // The vector to load a tensor's elements from, unless they are to be computed.
    virtual std::optional<ir::ValueId> vector(ir::ValueId old) = 0;
  };

  Elements(const ir::Graph& source, ir::Builder& b, Bindings& bindings) : source_(source), b_(b), bindings_(bindings) {}

  ir::ValueId of(ir::ValueId old, ir::ValueId at);
  // Computes an element of an op that `has_elements`, even if it has a vector. Later uses of it get the same scalar.
  ir::ValueId compute(const ir::Op& op, ir::ValueId at);

 private:
  ir::ValueId derive(const ir::Op& op, ir::ValueId at);
  ir::ValueId reinterpret(const ir::Op& bitcast, ir::ValueId at);

  const ir::Graph& source_;
  ir::Builder& b_;
  Bindings& bindings_;
  std::map<std::pair<ir::ValueId, ir::ValueId>, ir::ValueId> known_;
};

}  // namespace offload::cpu
