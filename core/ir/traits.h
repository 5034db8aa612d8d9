// What a pass may assume of an op without knowing which it is.
#pragma once

#include <cstdint>

namespace offload::ir {

// A set of these is a Trait too.
enum class Trait : uint16_t {
  kNone = 0,
  // An element of the result depends only on the operands' elements at the same index.
  kPointwise = 1 << 0,
  // Each element of the result is a copy of one of an operand or an attribute, so it does no arithmetic.
  kCopies = 1 << 1,
  // The result is some of the first operand's elements.
  kReadsPart = 1 << 2,
  // The result is the first operand with some elements changed, which can be done in place.
  kUpdatesPart = 1 << 3,
  // The second operand has positions in the first, which is a vector.
  kTakesPositions = 1 << 4,
  // An element of the result is a sum of products of the two operands' elements, in any order.
  kProduct = 1 << 5,
  // It slides a Window over an image.
  kWindowed = 1 << 6,
  kHasBody = 1 << 7,
  // Result i is made of what the body yields in place i, so that each can be dropped by itself.
  kYieldsResults = 1 << 8,
  // The results are the first operands. Only differentiation sees more in it.
  kGuidesDerivative = 1 << 9,
  // It runs code that the IR does not hold.
  kForeign = 1 << 10,
  // Only a target's own passes make it.
  kTargetSpecific = 1 << 11,
};

constexpr Trait operator|(Trait a, Trait b) {
  return static_cast<Trait>(static_cast<uint16_t>(a) | static_cast<uint16_t>(b));
}

constexpr bool overlap(Trait a, Trait b) { return (static_cast<uint16_t>(a) & static_cast<uint16_t>(b)) != 0; }

}  // namespace offload::ir
