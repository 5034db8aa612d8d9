// The sum of each channel of a blocked image, over all pixels and the whole batch.
#pragma once

#include "core/kernels/common/image.h"
#include "core/kernels/support/workers.h"

namespace offload::kernels {

struct ChannelSums {
  Image image;
  float* output = nullptr;
};

// Throws std::bad_alloc.
void sum_channels(const ChannelSums& sums, const Workers& workers);

}  // namespace offload::kernels
