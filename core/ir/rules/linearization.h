#pragma once

#include <concepts>
#include <vector>

#include "core/ir/builder.h"
#include "core/ir/rules.h"

namespace offload::ir {

inline Tangent sum(Builder& b, Tangent x, Tangent y) {
  if (x && y) return b.apply(Function::kAdd, {*x, *y});
  return x ? x : y;
}

// An op whose result is a float, and some of whose operands have tangents.
class Linearization {
 public:
  Builder& b;
  Values in;
  ValueId result{};
  std::vector<Tangent> tangents;
  // Of a kink, where a tie goes to the first operand. Without it, a tie gets the mean of both; see autodiff/ties.h.
  std::optional<ValueId> first_wins = std::nullopt;

  ValueId dense(size_t i) const { return tangents[i].value_or(b.zeros(b.type(in[i]))); }
  ValueId f(Function function, std::same_as<ValueId> auto... operands) const {
    return b.apply(function, {operands...});
  }
  ValueId number(double value) const { return b.real(b.type(result).element, value); }
};

}  // namespace offload::ir
