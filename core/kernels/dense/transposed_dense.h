// A dense layer whose weights have a row for each output.
#pragma once

#include "core/kernels/dense/dense.h"
#include "core/kernels/support/workers.h"

namespace offload::kernels {

void apply_transposed_dense(const Dense& dense, const Workers& workers);

}  // namespace offload::kernels
