// Functions of one square root whose terms may cancel, as those of (1 + r) * exp(-r) do to first order at r = 0.
#pragma once

#include <functional>
#include <unordered_map>

#include "core/ir/closure.h"

namespace offload::autodiff {

struct RootFunction {
  ir::ValueId root{};
  ir::Closure closure;  // pointwise, from the root
};

// By result. Each is as long as it can be, has more than one way from its root, and is not only a product.
std::unordered_map<ir::ValueId, RootFunction> find_root_functions(const ir::Graph& graph,
                                                                  const std::function<bool(const ir::Op&)>& is_root);

}  // namespace offload::autodiff
