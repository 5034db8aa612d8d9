// Every kernel. Where several suit an op, the first is taken.
#pragma once

#include <algorithm>
#include <array>

#include "core/kernels/channel_sums/descriptors.h"
#include "core/kernels/collective/collective.h"
#include "core/kernels/conv3x3/descriptors.h"
#include "core/kernels/convolution/descriptors.h"
#include "core/kernels/dense/descriptors.h"
#include "core/kernels/fourier/descriptors.h"
#include "core/kernels/pooling/descriptors.h"
#include "core/kernels/random/descriptors.h"
#include "core/kernels/record/record.h"
#include "core/kernels/routines/descriptors.h"
#include "core/kernels/sliding/descriptors.h"
#include "core/kernels/sort/descriptors.h"

namespace offload::kernels {

inline constexpr std::array kKernels = {
    &kConv3x3,     &kConv3x3Input, &kConv3x3Filter, &kConvolution, &kDepthwise,  &kPoolChoose, &kPoolGather,
    &kPoolScatter, &kPool,         &kChannelSums,   &kDense,       &kRandomDraw, &kRandomSkip, &kRecord,
    &kRoutine,     &kSort,         &kFourier,       &kAnswer,      &kClock,      &kCollective,
};

// Null if there is none.
inline const Descriptor* find_kernel(std::string_view target) {
  const auto* found = std::ranges::find(kKernels, target, &Descriptor::target);
  return found == kKernels.end() ? nullptr : *found;
}

}  // namespace offload::kernels
