// Scalars of any types as one vector of their bits, each in an i64, for where a buffer of its own for each costs too
// much.
#pragma once

#include "core/ir/builder.h"

namespace offload::transforms {

ir::ValueId store_words(ir::Builder& b, const ir::Values& scalars);
ir::ValueId load_word(ir::Builder& b, ir::ValueId words, size_t position, ir::Element element);

}  // namespace offload::transforms
