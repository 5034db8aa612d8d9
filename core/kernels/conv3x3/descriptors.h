#pragma once

#include "core/kernels/conv3x3/convolution.h"
#include "core/kernels/conv3x3/filter_gradient.h"
#include "core/kernels/descriptor/descriptor.h"

namespace offload::kernels {

// These have a convolution's padding, of at most kMaxPadding, and "reverse", which is 1 to reverse the filters along H
// and W and 0 to correlate. With "skip_unused", a gradient gets zeros from an image whose cotangent is all zero, even
// where the other operand has an Inf or a NaN; see ir::MaskUnused.

// (image, weights [Cout, Cin, 3, 3], optional bias [Cout]) -> image: max_pool(activation(convolution + bias)).
extern const Descriptor kConv3x3;
Convolution decode_convolution(const Call& call);

// (cotangent, weights, optional mask) -> image: its gradient with respect to its input. The mask is an image of the
// result's size, and the result is zero wherever the activation would put a zero in place of the mask's element.
extern const Descriptor kConv3x3Input;
Convolution decode_input_gradient(const Call& call);

// (image, cotangent) -> [Cout, Cin, 3, 3]: its gradient with respect to the weights.
extern const Descriptor kConv3x3Filter;
FilterGradient decode_filter_gradient(const Call& call);

}  // namespace offload::kernels
