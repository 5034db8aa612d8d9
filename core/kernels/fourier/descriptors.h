#pragma once

#include "core/kernels/descriptor/descriptor.h"

namespace offload::kernels {

// Any ir::Fourier.
extern const Descriptor kFourier;

}  // namespace offload::kernels
