// A dense layer on one vector, which takes as long as reading the weights does.
#pragma once

#include "core/kernels/dense/dense.h"
#include "core/kernels/support/workers.h"

namespace offload::kernels {

// Requires a batch of one. Throws std::bad_alloc.
void apply_to_vector(const Dense& dense, const Workers& workers);

}  // namespace offload::kernels
