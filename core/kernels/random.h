// Runs xoshiro256++ generators.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/kernels/contract.h"
#include "core/kernels/workers.h"

namespace offload::kernels {

struct Generators {
  const std::uint64_t* states = nullptr;  // [batch, 4, streams]
  std::size_t streams = 0;
  std::size_t batch = 0;
  std::size_t steps = 0;
  void* output = nullptr;
  Draw draw = Draw::kBits;
};

// The output is [batch, steps, streams] words.
void draw_random(const Generators& generators, const Workers& workers);

// The output is the states after those steps.
void skip_random(const Generators& generators, const Workers& workers);

}  // namespace offload::kernels
