// The rules that define an op, and the functions that apply those of any op.
#pragma once

#include <optional>
#include <string>

#include "core/ir/graph.h"

namespace offload::ir {

// What a rule is given. Each has a header of its name, in core/ir/rules or beside this one.
class Batching;
class Evaluation;
class Linearization;
class Simplification;
class Transposition;
struct Tensor;
namespace stablehlo {
class Lowering;
struct Operand;
}  // namespace stablehlo

class Builder;

using Simpler = std::optional<ValueId>;
using Tangent = std::optional<ValueId>;  // nothing stands for zero

// In place of a rule that an op does without.
inline constexpr std::nullptr_t kNoRule = nullptr;

// The compiler rejects a table that leaves out a member with no default. An op with a body has only traits and a type
// rule, since each transformation has to handle control flow in its own way.
template <class K>
struct Rules {
  Trait traits;
  // The result types. It throws an Error for operands or attributes that make no sense.
  Types (*infer)(const K&, const OpTypes&);
  // Roughly how many arithmetic operations it takes, if it is not free.
  double (*work)(const K&, const Types& operands, const Type& result);
  // Its meaning, as slow and evident code. Without this, its expansion is interpreted.
  Tensor (*evaluate)(const K&, const Evaluation&);
  // Its StableHLO. Without this, its expansion or some pass has to take its place first.
  std::vector<stablehlo::Operand> (*lower)(const K&, stablehlo::Lowering&);
  // The same op for many lanes at once.
  ValueId (*batch)(const K&, const Batching&);
  // The result's tangent. It is linear in the operands' tangents, by way of ops that have a `transpose`.
  Tangent (*tangent)(const K&, const Linearization&);
  // For an op that is linear in an operand, that operand's cotangent.
  ValueId (*transpose)(const K&, Transposition&);

  // A cheaper value that is equal to the result, if there is one. The builder asks before it adds the op.
  Simpler (*simplify)(const K&, const Simplification&) = kNoRule;
  // The result in terms of other ops, for the targets that have nothing better.
  ValueId (*expand)(const K&, Builder&, const Values& operands) = kNoRule;
  // Whether the result's derivative depends on that of a float operand. Without this, it does on all.
  bool (*is_differentiable_in)(const K&, size_t operand) = kNoRule;
  // If it lacks a derivative in that operand, what it does, in the user's terms. Otherwise empty.
  std::string (*obstacle)(const K&, size_t operand) = kNoRule;
};

double work(const Kind& kind, const Types& operands, const Type& result);
Simpler simplify(const Kind& kind, const Simplification& site);
bool is_differentiable_in(const Kind& kind, size_t operand);
std::string obstacle(const Kind& kind, size_t operand);

bool can_evaluate(const Kind& kind);
bool can_batch(const Kind& kind);
bool can_expand(const Kind& kind);

// These throw an Error if the op does not have the rule.
Tensor evaluate(const Kind& kind, const Evaluation& site);
std::vector<stablehlo::Operand> lower(const Kind& kind, stablehlo::Lowering& site);
ValueId batch(const Kind& kind, const Batching& site);
Tangent tangent(const Kind& kind, const Linearization& site);
ValueId transpose(const Kind& kind, Transposition& site);
ValueId expand(const Kind& kind, Builder& b, const Values& operands);

}  // namespace offload::ir
