// Moves up to one block of channels between separate planes and the blocked layout.
#pragma once

#include <cstddef>

#include "core/kernels/common/options.h"

namespace offload::kernels {

// `length` consecutive floats in each of `channels` planes, which lie `stride` floats apart.
struct PlaneSlice {
  std::size_t channels;  // at most kChannelBlock
  std::size_t stride;
  std::size_t length;
};

// blocked[i * pitch + c] = planar[c * stride + i]. The block's channels beyond the slice's become zero.
void interleave_channels(const PlaneSlice& slice, const float* planar, float* blocked,
                         std::size_t pitch = kChannelBlock);

// planar[c * stride + i] = blocked[i * pitch + c]
void deinterleave_channels(const PlaneSlice& slice, const float* blocked, float* planar,
                           std::size_t pitch = kChannelBlock);

}  // namespace offload::kernels
