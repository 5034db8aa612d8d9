// Convolution by Winograd's F(4x4, 3x3), which needs a quarter of the multiplications.
#pragma once

#include <cstddef>

#include "core/kernels/common/product_schedule.h"
#include "core/kernels/conv3x3/convolution.h"
#include "core/kernels/support/workers.h"

namespace offload::kernels {

// A row of the product is a tile. The plan decides speed and memory use, and never a bit of the result.
ProductPlan plan_winograd(const Convolution& convolution, std::size_t workers);

void convolve_by_winograd(const Convolution& convolution, const ProductPlan& plan, const Workers& workers);

}  // namespace offload::kernels
