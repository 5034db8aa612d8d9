// The kernels against single steps of the generator, which test/language/random.jl compares with Julia's.
#include "core/kernels/random/random.h"

#include <array>
#include <bit>

#include "core/support/xoshiro.h"
#include "test/core/kernels/support.h"

namespace offload::kernels {
namespace {

using Words = std::vector<std::uint64_t>;

std::uint64_t as_drawn(Draw draw, std::uint64_t word) {
  if (draw == Draw::kFloat64) return std::bit_cast<std::uint64_t>(static_cast<double>(word >> 11) * 0x1p-53);
  const auto half = [](std::uint64_t bits) {
    return static_cast<float>(static_cast<std::uint32_t>(bits) >> 8) * 0x1p-24F;
  };
  return draw == Draw::kFloat32 ? std::bit_cast<std::uint64_t>(std::array{half(word), half(word >> 32)}) : word;
}

class RandomTest : public EveryTarget {
 protected:
  void check(std::size_t batch, std::size_t streams, std::size_t steps, Draw draw) {
    Words states(batch * xoshiro::kStateWords * streams);
    for (std::uint64_t& word : states) word = random.between(0, SIZE_MAX);
    Words outputs(batch * steps * streams);
    Words after(states.size());
    draw_random({states.data(), streams, batch, steps, outputs.data(), draw}, pool.workers(3));
    skip_random({states.data(), streams, batch, steps, after.data()}, pool.workers(3));

    for (std::size_t i = 0; i < batch * streams; ++i) {
      const std::size_t item = i / streams;
      const auto read = [&](const Words& from) {
        const std::uint64_t* first = &from[item * xoshiro::kStateWords * streams + i % streams];
        return xoshiro::State<std::uint64_t>{first[0], first[streams], first[2 * streams], first[3 * streams]};
      };
      xoshiro::State<std::uint64_t> state = read(states);
      for (std::size_t step = 0; step < steps; ++step) {
        std::uint64_t word = 0;
        xoshiro::step(state, word);
        ASSERT_EQ(outputs[(item * steps + step) * streams + i % streams], as_drawn(draw, word)) << i << " " << step;
      }
      EXPECT_EQ(read(after), state) << i;
    }
  }

  Random random;
  TestPool pool;
};
OFFLOAD_TEST_EVERY_TARGET(RandomTest);

TEST_P(RandomTest, ShortStreamsOfEachWidth) {
  for (const Draw draw : {Draw::kBits, Draw::kFloat32, Draw::kFloat64}) {
    for (const std::size_t streams : {1U, 8U, 11U}) check(3, streams, 37, draw);
  }
}

TEST_P(RandomTest, LongStreamsAreSharedByJumpingAhead) {
  for (const std::size_t steps : {16383U, 16384U, 50001U}) check(1, 9, steps, Draw::kBits);
}

}  // namespace
}  // namespace offload::kernels
