// Calls that the host makes while the program runs. Their arguments are copies, since the program's own objects are not
// in the host's memory then. But an input that the program never looks into is *lent*: the host gets that very object,
// and may change it.
#pragma once

#include "core/eval/values/context.h"

namespace offload::eval {

// At the end of an evaluation, adds to Decisions::copied the lent inputs that reach something which the program proved
// to use. The signature stops checking the sizes of the others.
void decide_lent_inputs(Context& cx);

}  // namespace offload::eval
