// What the files in this folder write their rules with, and the rules that many ops share.
#pragma once

#include <fmt/format.h>

#include <algorithm>

#include "core/ir/rules.h"
#include "core/ir/rules/batching.h"
#include "core/ir/rules/evaluation.h"
#include "core/ir/rules/linearization.h"
#include "core/ir/rules/lowering.h"
#include "core/ir/rules/transposition.h"
#include "core/ir/simplification.h"

namespace offload::ir {

using namespace stablehlo;
using enum Function;
using enum Trait;

inline Type index_type() { return {Element::kI64, {}}; }
inline size_t at(int64_t dim) { return static_cast<size_t>(dim); }

inline void require(bool holds, std::string_view rule) {
  if (!holds) throw Error(std::string(rule));
}

inline const Types& operands(const OpTypes& in, int64_t count) {
  require(std::ssize(in.operands) == count, "wrong number of operands");
  return in.operands;
}

inline const Type& only_operand(const OpTypes& in) { return operands(in, 1).front(); }

inline void require_increasing(const Dims& dims, int64_t rank) {
  require(std::ranges::adjacent_find(dims, std::greater_equal<>()) == dims.end(), "dimensions must increase");
  require(dims.empty() || (dims.front() >= 0 && dims.back() < rank), "dimension out of range");
}

inline void require_reducer(Function function, Element element) {
  require(accepts(info(function).domain, element) && identity(function, element), "not a reducing function");
}

template <class K>
Type result_of(const K& op, Types operand_types) {
  return op.kRules.infer(op, {std::move(operand_types), {}, {}}).front();
}

// Work. An op on scalars is not array work.
template <class K>
double per_result_element(const K& /*op*/, const Types& /*operands*/, const Type& result) {
  return result.count() > 1 ? static_cast<double>(result.count()) : 0;
}

template <size_t kOperand, class K>
double per_element_of(const K& /*op*/, const Types& operand_types, const Type& /*result*/) {
  return static_cast<double>(operand_types[kOperand].count());
}

// Evaluation.
template <class K>
Tensor same_elements(const K& /*op*/, const Evaluation& site) {
  return {site.type, site.in[0].elements};
}

// Batching, for an op that treats trailing dimensions as a batch already.
template <class K>
ValueId on_trailing_dims(const K& op, const Batching& site) {
  return site.add(op);
}

// The tangent of an op that is linear in all its float operands together.
template <class K>
Tangent linear(const K& op, const Linearization& site) {
  Values in = site.in;
  for (size_t i = 0; i < in.size(); ++i) {
    if (is_float(site.b.type(in[i]).element)) in[i] = site.dense(i);
  }
  return site.b.add(op, std::move(in));
}

// That of one that is linear in each of two operands.
template <class K>
Tangent bilinear(const K& op, const Linearization& site) {
  const Tangent left = site.tangents[0] ? Tangent(site.b.add(op, {site.dense(0), site.in[1]})) : Tangent();
  return sum(site.b, left, site.tangents[1] ? Tangent(site.b.add(op, {site.in[0], site.dense(1)})) : Tangent());
}

// What an op is differentiable in.
template <class K>
bool no_operand(const K& /*op*/, size_t /*operand*/) {
  return false;
}

template <size_t kOperand, class K>
bool only(const K& /*op*/, size_t operand) {
  return operand == kOperand;
}

}  // namespace offload::ir
