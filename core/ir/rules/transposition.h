#pragma once

#include "core/ir/builder.h"
#include "core/ir/rules.h"

namespace offload::ir {

// An op that is linear in operand number `operand`. Its rule gives `so_far`, plus what the result's cotangent
// contributes to that operand's. Adding there, and not afterwards, lets the transpose of a small load change only the
// elements that it read.
class Transposition {
 public:
  Transposition(Builder& builder, size_t i, ValueId of_result, Tangent of_operand)
      : b(builder), operand(i), cotangent(of_result), so_far(of_operand) {}
  Transposition(const Transposition&) = delete;
  Transposition& operator=(const Transposition&) = delete;
  virtual ~Transposition() = default;

  Builder& b;
  const size_t operand;
  const ValueId cotangent;
  const Tangent so_far;

  virtual const Type& operand_type(size_t i) const = 0;
  virtual size_t operand_count() const = 0;
  // An operand that the op is not linear in. Asking for one is what makes the forward pass keep it.
  virtual ValueId primal(size_t i) = 0;
  // Whether the cotangent may be all zeros because a branch was not taken.
  virtual bool is_conditional() const = 0;

  const Type& type() const { return operand_type(operand); }
  ValueId plus(ValueId part) const { return so_far ? b.apply(Function::kAdd, {*so_far, part}) : part; }
  // Adds `values` to the flattened `so_far`, at the positions that `load` reads. Those outside it are left out.
  ValueId add_at(ValueId offset, const Load& load, ValueId values) const;
};

}  // namespace offload::ir
