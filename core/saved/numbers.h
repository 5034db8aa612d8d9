// Numbers as Julia prints them.
#pragma once

#include <string>

#include "core/formats/tensor.h"

namespace offload::saved {

// Element `index` of the tensor, counted in memory.
std::string spell(const formats::Tensor& tensor, size_t index);
// A scalar's value, or an array's type and size.
std::string spell(const formats::Tensor& tensor);

}  // namespace offload::saved
