#pragma once

#include "core/kernels/descriptor/descriptor.h"

namespace offload::kernels {

// Any ir::Sort.
extern const Descriptor kSort;

}  // namespace offload::kernels
