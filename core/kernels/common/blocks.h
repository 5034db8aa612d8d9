// Short copies, in blocks of kChannelBlock floats. A call to memcpy would cost more than the copy itself, but one of
// constant size becomes a few vector moves.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "core/kernels/common/options.h"

namespace offload::kernels {

inline void copy_blocks(const float* from, std::size_t blocks, float* to) {
  for (std::size_t i = 0; i < blocks * kChannelBlock; i += kChannelBlock) {
    std::memcpy(to + i, from + i, kChannelBlock * sizeof(float));
  }
}

// Fills `blocks` blocks from a source of which only `available` floats may be read, and then with zeros.
inline void copy_padded(const float* from, std::size_t available, std::size_t blocks, float* to) {
  if (available >= blocks * kChannelBlock) {
    copy_blocks(from, blocks, to);
  } else {
    std::fill(std::copy_n(from, available, to), to + blocks * kChannelBlock, 0.0F);
  }
}

}  // namespace offload::kernels
