#pragma once

#include "core/kernels/channel_sums/channel_sums.h"
#include "core/kernels/descriptor/descriptor.h"

namespace offload::kernels {

// (blocked image) -> [C]: the sum of each channel, which is the gradient with respect to a bias. cpu::block_images asks
// for it, in place of the Reduce of an image that it has blocked.
extern const Descriptor kChannelSums;
ChannelSums decode_channel_sums(const Call& call);

}  // namespace offload::kernels
