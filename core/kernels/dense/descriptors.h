#pragma once

#include "core/kernels/dense/dense.h"
#include "core/kernels/descriptor/descriptor.h"

namespace offload::kernels {

// (inputs [N, K], weights [K, M], optional bias [M]) -> [N, M]: activation(product + bias). With "transposed", the
// weights are [M, K].
extern const Descriptor kDense;
Dense decode_dense(const Call& call);

}  // namespace offload::kernels
