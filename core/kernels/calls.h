// Checks a custom call against contract.h, and turns it into a kernel's arguments.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "core/kernels/channel_sums.h"
#include "core/kernels/convolution.h"
#include "core/kernels/dense.h"
#include "core/kernels/filter_gradient.h"
#include "core/kernels/general_convolution.h"
#include "core/kernels/pooling.h"
#include "core/kernels/random.h"
#include "core/kernels/sliding.h"

namespace offload::kernels {

using Dimensions = std::vector<std::size_t>;

enum class Element : std::uint8_t { kF32, kF64, kI8, kI16, kI32, kI64, kOther };

struct Array {
  void* data = nullptr;
  Dimensions dimensions;
  Element element = Element::kF32;
};

struct Call {
  std::vector<Array> operands;
  Array result;
  std::map<std::string_view, std::int64_t> attributes;
};

// All throw std::invalid_argument, saying what is wrong.
Convolution decode_convolution(const Call& call);
Convolution decode_input_gradient(const Call& call);
FilterGradient decode_filter_gradient(const Call& call);
ChannelSums decode_channel_sums(const Call& call);
PoolChoice decode_pool_choose(const Call& call);
PoolMove decode_pool_gather(const Call& call);
PoolMove decode_pool_scatter(const Call& call);
GeneralConvolution decode_general_convolution(const Call& call);
Sliding decode_depthwise(const Call& call);
Sliding decode_pool(const Call& call);
Dense decode_dense(const Call& call);
Generators decode_random_draw(const Call& call);
Generators decode_random_skip(const Call& call);

}  // namespace offload::kernels
