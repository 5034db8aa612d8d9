#pragma once

#include "core/kernels/descriptor/descriptor.h"
#include "core/kernels/sliding/sliding.h"

namespace offload::kernels {

// (image, weights [C, 1, H, W], optional bias [C]) -> image: activation(convolution of each channel + bias).
extern const Descriptor kDepthwise;
Sliding decode_depthwise(const Call& call);

// (image) -> image: a Reduction of each window.
extern const Descriptor kPool;
Sliding decode_pool(const Call& call);

}  // namespace offload::kernels
