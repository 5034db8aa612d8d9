// Runs xoshiro256++ generators.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/kernels/support/workers.h"

namespace offload::kernels {

// What a generator's 64-bit word becomes. A float is in [0, 1), from the high bits of as many as it takes the place of.
enum class Draw : std::uint8_t { kBits, kFloat32, kFloat64 };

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
