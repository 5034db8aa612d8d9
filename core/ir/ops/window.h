// The geometry of a Window, for the rules of convolutions and poolings.
#pragma once

#include "core/ir/ops.h"

namespace offload::ir {

// The shape of `x` with its leading dimensions replaced by the number of windows along them.
Dims slide(const Window& window, const Type& x);

// Moves the leading dimensions of a result's index to one tap of its window. Returns false on the padding.
bool move_to_tap(const Window& window, const Dims& tap, const Type& image, Dims& index);

// The window that leads from a result, with its elements a stride apart, back to the input.
Window transposed(Window window, const Dims& input, const Dims& result);

// An entry for each of `rank` dimensions: the `leading` ones, and then `rest`.
Dims filled_to(const Dims& leading, int64_t rank, int64_t rest);

}  // namespace offload::ir
