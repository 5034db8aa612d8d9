#pragma once

#include "core/kernels/descriptor/descriptor.h"
#include "core/kernels/pooling/pooling.h"

namespace offload::kernels {

// These have the attribute "channels", which the shape of a blocked image does not tell.

// (image) -> choices: where each whole kPoolSize square has its first maximum, counted in memory order. NaN is above
// everything and -0.0 is below 0.0. The choices are i8, in the shape of the pooled image when that is blocked.
extern const Descriptor kPoolChoose;
PoolChoice decode_pool_choose(const Call& call);

// (image, choices) -> pooled image: the chosen element of each square.
extern const Descriptor kPoolGather;
PoolMove decode_pool_gather(const Call& call);

// (pooled image, choices) -> image: each element at the chosen place of its square, and zeros elsewhere.
extern const Descriptor kPoolScatter;
PoolMove decode_pool_scatter(const Call& call);

}  // namespace offload::kernels
