#pragma once

#include "core/kernels/descriptor/descriptor.h"

namespace offload::kernels {

// Any ir::Routine.
extern const Descriptor kRoutine;

}  // namespace offload::kernels
