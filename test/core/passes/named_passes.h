// Every pass by its name, and differentiation as two more.
#pragma once

#include <functional>
#include <string_view>

#include "core/ir/graph.h"

namespace offload::opt {

struct NamedPass {
  std::string_view name;
  std::function<ir::Graph(const ir::Graph&)> run;
  bool can_be_interpreted = true;  // its result means what its input does, and calls no kernel
};

// Throws an ir::Error that lists the names if there is no such pass.
const NamedPass& pass_named(std::string_view name);

}  // namespace offload::opt
