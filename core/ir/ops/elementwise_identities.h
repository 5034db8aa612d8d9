#pragma once

#include "core/ir/simplification.h"

namespace offload::ir {

// Folds constants, and applies the identities of integers, Bools and selects. Floats have next to none.
Simpler simplify_elementwise(const Elementwise& op, const Simplification& site);

}  // namespace offload::ir
