// The rules of differentiation treat a Collective as any other linear op. This then gives those that they have made
// their places in the order that all hosts keep to.
#pragma once

#include <functional>

#include "core/ir/builder.h"

namespace offload::autodiff {

// Where a program is among its collectives.
struct Sequence {
  ir::ValueId token{};    // that of the next
  ir::ValueId happens{};  // whether the code that is being built runs
};

// Adds a collective, with the operands that follow `happens`, and moves the sequence on. Returns its array.
ir::ValueId add_collective(ir::Builder& b, Sequence& sequence, ir::Collective kind, const ir::Values& rest);

using Derivation = std::function<ir::Values(ir::Builder&, const ir::Values&)>;

// Adds what `derive` makes of `arguments`. Its new collectives continue the sequence, in the order of their ops. The
// others keep their tokens, since they only repeat what the function itself has done.
ir::Values derive_in_order(ir::Builder& b, Sequence& sequence, const ir::Values& arguments, const Derivation& derive);

}  // namespace offload::autodiff
