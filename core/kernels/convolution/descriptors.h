#pragma once

#include "core/kernels/convolution/general_convolution.h"
#include "core/kernels/descriptor/descriptor.h"

namespace offload::kernels {

// (image, weights [Cout, Cin, H, W], optional bias [Cout], and then an optional addend) -> image:
// activation(convolution + bias + addend). The addend is an image of the result's size.
extern const Descriptor kConvolution;
GeneralConvolution decode_general_convolution(const Call& call);

}  // namespace offload::kernels
