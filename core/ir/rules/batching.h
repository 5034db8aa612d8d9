#pragma once

#include <optional>

#include "core/ir/builder.h"

namespace offload::ir {

// An op in a map, whose result varies from lane to lane. A batched value has the lanes as trailing dimensions.
class Batching {
 public:
  // A scalar that is `base + sum(strides * lane)`.
  struct Strided {
    ValueId base{};
    Dims strides;
  };

  Batching(Builder& builder, Dims own_lanes) : b(builder), lanes(std::move(own_lanes)) {}
  Batching(const Batching&) = delete;
  Batching& operator=(const Batching&) = delete;
  virtual ~Batching() = default;

  Builder& b;
  const Dims lanes;

  // These types are those in one lane.
  virtual const Type& result_type() const = 0;
  virtual const Type& operand_type(size_t i) const = 0;
  virtual size_t operand_count() const = 0;
  // With only the lanes that it varies over, which are the last ones.
  virtual ValueId operand(size_t i) const = 0;
  virtual std::optional<Strided> strided(size_t i) const = 0;

  bool varies(size_t i) const { return b.type(operand(i)).rank() > operand_type(i).rank(); }
  // With all the lanes.
  ValueId spread(size_t i) const { return b.broadcast_between(operand(i), operand_type(i).rank(), lanes); }
  // An op of all the operands, each with all the lanes.
  ValueId add(Kind kind) const {
    Values operands;
    for (size_t i = 0; i < operand_count(); ++i) operands.push_back(spread(i));
    return b.add(std::move(kind), std::move(operands));
  }
};

}  // namespace offload::ir
