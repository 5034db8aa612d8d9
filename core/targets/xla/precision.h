#pragma once

#include <cstdint>

namespace offload::xla {

// How far a device may round the operands of a Float32 product or convolution, to go faster.
enum class Precision : uint8_t { kFull, kTensorFloat32, kBFloat16 };

}  // namespace offload::xla
