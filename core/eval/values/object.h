#pragma once

#include <vector>

namespace offload::eval {

// A real Julia object. Only the Host looks inside.
using Object = struct OpaqueObject*;
using Objects = std::vector<Object>;

}  // namespace offload::eval
