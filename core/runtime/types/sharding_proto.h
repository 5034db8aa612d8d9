// Private to core/runtime.
#pragma once

#include <string_view>
#include <vector>

#include "core/runtime/types/sharding.h"

namespace offload::runtime {

// From a partitioned program, as a serialized HloModuleProtoWithConfig.
std::vector<Sharding> decode_result_shardings(std::string_view module, size_t results);

}  // namespace offload::runtime
