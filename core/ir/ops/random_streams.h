// Generators in terms of integer ops: each stream is cut into short segments, which jump ahead to their starts and then
// run side by side.
#pragma once

#include "core/ir/builder.h"

namespace offload::ir {

ValueId expand_draw(const RandomDraw& op, Builder& b, const Values& operands);
ValueId expand_skip(const RandomSkip& op, Builder& b, const Values& operands);

}  // namespace offload::ir
