// Schedules the steps of a Winograd convolution over caches and threads.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/kernels/convolution.h"
#include "core/kernels/workers.h"

namespace offload::kernels {

// Transformed, the weights are 4 times their size and the inputs 2.25 times. So only one of the two is stored for all
// workers to read, and each worker transforms the other piece by piece, just before it multiplies.
enum class SharedOperand : std::uint8_t {
  kWeights,  // Each task takes a batch of tiles through all panels. For large images with few channels.
  kInputs,   // Each task takes a panel through a batch of tiles. For many channels or few tiles.
};

// How the work is cut up. Every plan gives the same result, bit for bit.
struct WinogradPlan {
  SharedOperand shared;
  std::size_t max_batch_tiles;
  std::size_t slice_channels;  // a multiple of kChannelBlock
};

WinogradPlan plan_winograd(const Convolution& convolution, std::size_t workers);

void convolve_by_winograd(const Convolution& convolution, const WinogradPlan& plan, const Workers& workers);

}  // namespace offload::kernels
