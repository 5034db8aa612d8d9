// What is known about scalar integers as they are built. This is what drops bounds checks, gives `x[i:i+3]` a static
// length, and finds the strides of an index.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <unordered_map>

#include "core/ir/graph.h"

namespace offload::ir {

// Inclusive bounds on a value read as signed.
struct Range {
  int64_t low = 0;
  int64_t high = 0;

  static Range of(Element element);
  bool within(Range outer) const { return outer.low <= low && high <= outer.high; }
};

// constant + sum(coefficient * value), modulo 2^64.
struct Affine {
  int64_t constant = 0;
  std::map<ValueId, int64_t> terms;

  // this + factor * other
  Affine plus(const Affine& other, int64_t factor) const;
  auto operator<=>(const Affine&) const = default;
};

class IntegerFacts {
 public:
  explicit IntegerFacts(const Graph& graph) : graph_(graph) {}

  Range range(ValueId value) const;
  Affine affine(ValueId value) const;  // of an i64

  // That of the index of a For.
  Range range_between(ValueId begin, ValueId end) const;
  // The form's bounds over the true integers. If they exist, the form does not wrap.
  std::optional<Range> bound(const Affine& form) const;

  // The form that an op would have, if it is a sum or multiple of scalar i64s.
  std::optional<Affine> combine(Function function, const Values& operands) const;
  // The result of comparing two scalar integers, if it is always the same.
  std::optional<bool> decide(Function comparison, ValueId a, ValueId b) const;

  void assume(ValueId value, Range range) { ranges_[value] = range; }
  void learn(const Op& op);

 private:
  std::optional<Range> derive(Function function, const Values& operands) const;

  const Graph& graph_;
  std::unordered_map<ValueId, Range> ranges_;
  std::unordered_map<ValueId, Affine> forms_;
};

}  // namespace offload::ir
