// Whether a pass has kept a graph's meaning.
#pragma once

#include <string_view>

#include "core/ir/graph.h"

namespace offload::interpreter {

// Interprets both graphs on a few seeded inputs, and throws an ir::Error that names `pass` if a result that `before`
// specifies has changed. Floats may differ as a sum in another order would. Returns how many inputs could be compared.
int check_equivalent(const ir::Graph& before, const ir::Graph& after, std::string_view pass);

}  // namespace offload::interpreter
