#pragma once

#include "core/kernels/descriptor/descriptor.h"
#include "core/kernels/random/random.h"

namespace offload::kernels {

// (states i64 [N, 4, S]) -> [N, steps, S] words, of any type: what N * S xoshiro256++ generators give, as a Draw.
extern const Descriptor kRandomDraw;
Generators decode_random_draw(const Call& call);

// (states i64 [N, 4, S]) -> states: those generators after some "steps".
extern const Descriptor kRandomSkip;
Generators decode_random_skip(const Call& call);

}  // namespace offload::kernels
