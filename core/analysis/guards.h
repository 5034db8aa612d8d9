// Conditions on scalar i1s, and what they say about the values that are made from those.
#pragma once

#include <compare>
#include <functional>
#include <map>
#include <variant>
#include <vector>

#include "core/ir/builder.h"

namespace offload::analysis {

// That a scalar i1 is true, or that it is false.
struct Literal {
  ir::ValueId value{};
  bool is_true = true;

  Literal operator!() const { return {value, !is_true}; }
  auto operator<=>(const Literal&) const = default;
};

// Literals that all hold, in order. An empty guard always does.
using Guard = std::vector<Literal>;

// Forgets the oldest literals of a long guard, which is always safe, and keeps the work linear after many checks.
Guard both(const Guard& a, const Guard& b);
Guard common(const Guard& a, const Guard& b);
Guard without(const Guard& whole, const Guard& part);

// The guard as a scalar i1. `lookup` gives the builder's value for each of the guard's.
ir::ValueId emit(ir::Builder& b, const Guard& guard, const std::function<ir::ValueId(ir::ValueId)>& lookup);

// Follows each literal through logic, selects and broadcasts, to the values that it decides by itself.
class Implications {
 public:
  explicit Implications(const ir::Graph& graph);

  // What holds if some element of `mask` is `is_true`.
  Guard given(ir::ValueId mask, bool is_true) const;

  // What holds if two values differ.
  Guard given_unequal(ir::ValueId a, ir::ValueId b) const;

  using Outcome = std::variant<bool, ir::ValueId>;  // every element of a mask, or an earlier value

  // What a value is if the literal holds, which may be just itself.
  Outcome under(Literal literal, ir::ValueId value) const;

 private:
  using Outcomes = std::map<Literal, Outcome>;

  Outcome decide(Literal literal, const ir::Op& op) const;

  const ir::Graph& graph_;
  std::vector<Outcomes> outcomes_;  // by value
};

}  // namespace offload::analysis
