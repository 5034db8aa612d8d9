// Checks a custom call against contract.h, and turns it into a kernel's arguments.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "core/kernels/convolution.h"
#include "core/kernels/dense.h"

namespace offload::kernels {

using Dimensions = std::vector<std::size_t>;

struct Array {
  float* data = nullptr;
  Dimensions dimensions;
};

struct Call {
  std::vector<Array> operands;
  Array result;
  std::map<std::string_view, std::int64_t> attributes;
};

// Both throw std::invalid_argument, saying what is wrong.
Convolution decode_convolution(const Call& call);
Dense decode_dense(const Call& call);

}  // namespace offload::kernels
