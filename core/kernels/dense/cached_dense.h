// A dense layer whose weights stay in a cache, on tens of vectors: the product in a recurrent network's loop.
#pragma once

#include "core/kernels/dense/dense.h"
#include "core/kernels/support/workers.h"

namespace offload::kernels {

void apply_cached_dense(const Dense& dense, const Workers& workers);

}  // namespace offload::kernels
