// The xoshiro256++ generator of Blackman and Vigna, which is Julia's.
//
// A step is linear over GF(2). So the state after n steps is a sum of the first 256 states: those that the bits of
// x^n pick, modulo the step's characteristic polynomial. That lets a stream be cut into pieces that run side by side.
//
// A `Word` is anything that acts as 64 unsigned bits: a number, a vector of them, or a value of the IR.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace offload::xoshiro {

inline constexpr std::size_t kStateWords = 4;
inline constexpr std::size_t kWordBits = 64;
inline constexpr std::size_t kStateBits = kStateWords * kWordBits;

template <class Word>
using State = std::array<Word, kStateWords>;

// Takes one step, and sets `output` to what the generator gives for it.
template <class Word>
[[gnu::always_inline]] inline void step(State<Word>& state, Word& output) {
  auto& [a, b, c, d] = state;
  const Word sum = a + d;
  output = ((sum << 23) | (sum >> 41)) + a;
  const Word ac = a ^ c;
  const Word bd = b ^ d;
  state = {a ^ bd, b ^ ac, ac ^ (b << 17), (bd << 45) | (bd >> 19)};
}

// Over GF(2), with the coefficient of x^k in bit k.
class Polynomial {
 public:
  // The one that skips so many steps.
  static constexpr Polynomial skipping(std::uint64_t steps) {
    Polynomial power;
    for (auto bit = std::bit_width(steps); bit-- > 0;) {
      power = power * power;
      if (((steps >> bit) & 1) != 0) power.times_x();
    }
    return power;
  }

  [[nodiscard]] constexpr const State<std::uint64_t>& words() const { return words_; }
  [[nodiscard]] constexpr bool has(std::size_t k) const {
    return ((words_[k / kWordBits] >> (k % kWordBits)) & 1) != 0;
  }

  // Skips the steps of both.
  constexpr Polynomial operator*(const Polynomial& other) const {
    Polynomial product;
    product.words_ = {};
    for (std::size_t k = kStateBits; k-- > 0;) {
      product.times_x();
      product.add_if(other.has(k), words_);
    }
    return product;
  }

 private:
  // The characteristic polynomial, less its leading x^256. Berlekamp and Massey's algorithm finds it from any one bit.
  static constexpr State<std::uint64_t> kModulus = {0x9d116f2bb0f0f001, 0x0280002bcefd1a5e, 0x04b4edcf26259f85,
                                                    0x0003c03c3f3ecb19};

  constexpr void add_if(bool condition, const State<std::uint64_t>& term) {
    const std::uint64_t mask = -std::uint64_t{condition};
    for (std::size_t i = 0; i < kStateWords; ++i) words_[i] ^= term[i] & mask;
  }

  constexpr void times_x() {
    const bool overflows = has(kStateBits - 1);
    for (std::size_t i = kStateWords - 1; i > 0; --i) words_[i] = words_[i] << 1 | words_[i - 1] >> (kWordBits - 1);
    words_[0] <<= 1;
    add_if(overflows, kModulus);
  }

  State<std::uint64_t> words_ = {1};
};

}  // namespace offload::xoshiro
