// What would make a derivative wrong without anyone noticing.
#pragma once

#include <optional>
#include <string>

#include "core/autodiff/dependence.h"

namespace offload::autodiff {

struct NoDerivative {
  std::optional<ir::ValueId> value;  // in the graph that is being built
  std::string construct;
};

// Throws NoDerivative if a value that the outputs' derivative needs (`useful`) is computed from one that has a
// derivative
// (`varied`) by an op without a rule, or from the bits of its significand. A sign, an exponent, a comparison or an
// index is constant between its jumps, so those may come from the bits.
void check_for_obstacles(const ir::Graph& graph, const Dependence& dependence, const ValueSet& varied,
                         const ValueSet& useful);

}  // namespace offload::autodiff
