#include "core/ir/ops/random_streams.h"

#include <cmath>

#include "core/support/arithmetic.h"
#include "core/support/xoshiro.h"

namespace offload::ir {
namespace {

using enum Function;
using xoshiro::Polynomial;

constexpr auto kStateWords = int64_t{xoshiro::kStateWords};
constexpr auto kStateBits = int64_t{xoshiro::kStateBits};

// A segment's steps are a loop, which launches kernels in each iteration on a GPU. Its jump is work for kStateBits
// steps.
constexpr int64_t kSegmentSteps = 64;

// One round of jumps multiplies the segments by at most this, which bounds its table of polynomials.
constexpr int64_t kMostJumps = 256;

// An array of i64s, with the operators that xoshiro::step is written with.
struct Words {
  Builder* b = nullptr;
  ValueId id{};

  Words apply(Function function, ValueId other) const { return {b, b->apply(function, {id, other})}; }
  Words operator+(const Words& other) const { return apply(kAdd, other.id); }
  Words operator^(const Words& other) const { return apply(kXor, other.id); }
  Words operator|(const Words& other) const { return apply(kOr, other.id); }
  Words operator&(const Words& other) const { return apply(kAnd, other.id); }
  Words operator<<(int64_t bits) const { return apply(kShl, b->integer(bits)); }
  Words operator>>(int64_t bits) const { return apply(kLshr, b->integer(bits)); }
};

// Within it, a generator is four arrays of [streams * batch, segments], one for each word of the state.
class Expander {
 public:
  explicit Expander(Builder& b) : b_(b) {}

  ValueId expand(const RandomDraw& draw, ValueId states) {
    const int64_t streams = b_.type(states).size(0);
    const int64_t batch = b_.type(states).size(2);
    const int64_t steps = draw.steps <= kStateBits ? draw.steps : kSegmentSteps;
    const ValueId outputs = generate(spread(split(states), ceil_div(draw.steps, steps), steps), steps);
    const int64_t segments = b_.type(outputs).size(1);
    const ValueId ordered = b_.add(Transpose{{0, 3, 2, 1}}, {b_.reshape(outputs, {streams, batch, segments, steps})});
    const ValueId words = b_.add(Slice{{0, 0, 0}, {1, 1, 1}, {streams, draw.steps, batch}},
                                 {b_.reshape(ordered, {streams, steps * segments, batch})});
    const ValueId pieces = b_.add(Bitcast{integer_of_width(width(draw.element))}, {words});
    return is_float(draw.element) ? uniform(pieces, draw.element) : pieces;
  }

  ValueId expand(const RandomSkip& skip, ValueId states) {
    const auto take_step = [&](const Values& in) {
      State state = state_of(in);
      step(state);
      return values_of(state);
    };
    Values words = skip.steps <= kStateBits ? b_.repeat(skip.steps, split(states), take_step)
                                            : jump(split(states), {polynomial(skip.steps)});
    for (ValueId& word : words) word = b_.reshape(word, {b_.type(states).size(0), 1, b_.type(states).size(2)});
    return b_.add(Concatenate{1}, words);
  }

 private:
  using State = xoshiro::State<Words>;

  Values split(ValueId states) {
    const Dims shape{b_.type(states).size(0), 1, b_.type(states).size(2)};
    Values words;
    for (int64_t i = 0; i < kStateWords; ++i) {
      words.push_back(b_.reshape(b_.add(Slice{{0, i, 0}, {1, 1, 1}, shape}, {states}), {product(shape), 1}));
    }
    return words;
  }

  // At least `count` segments, each `stride` steps after the one before.
  Values spread(const Values& state, int64_t count, int64_t stride) {
    if (count == 1) return state;
    const int64_t coarse = ceil_div(count, kMostJumps);
    const int64_t fine = ceil_div(count, coarse);
    const Polynomial next = polynomial(stride);
    std::vector<Polynomial> jumps(1);
    while (std::ssize(jumps) < fine) jumps.push_back(jumps.back() * next);
    return jump(spread(state, coarse, stride * fine), jumps);
  }

  // Each segment becomes one for each of `jumps`. The polynomials shift through the loop, which keeps it elementwise.
  Values jump(const Values& state, const std::vector<Polynomial>& jumps) {
    const Dims before = b_.type(state[0]).shape;
    const Dims shape{before[0], std::ssize(jumps), before[1]};
    const auto widen = [&](ValueId x, const Dims& dims) {
      return b_.reshape(b_.add(Broadcast{shape, dims}, {x}), {shape[0], shape[1] * shape[2]});
    };
    Values first(xoshiro::kStateWords, widen(b_.integer(0), {}));
    for (const ValueId word : state) first.push_back(widen(word, {0, 2}));
    for (size_t i = 0; i < xoshiro::kStateWords; ++i) {
      Constant table{{Element::kI64, {shape[1]}}, {}};
      for (const Polynomial& polynomial : jumps) table.bits.push_back(static_cast<int64_t>(polynomial.words()[i]));
      first.push_back(widen(b_.add(std::move(table)), {1}));
    }
    const Values last = b_.repeat(kStateBits, first, [&](const Values& all) {
      Unpacker in(all);
      State sum = state_of(in.some(xoshiro::kStateWords));
      State current = state_of(in.some(xoshiro::kStateWords));
      State bits = state_of(in.some(xoshiro::kStateWords));
      const Words mask = (bits[0] << 63).apply(kAshr, b_.integer(63));
      for (size_t i = 0; i < sum.size(); ++i) {
        sum[i] = sum[i] ^ (current[i] & mask);
        bits[i] = i + 1 < bits.size() ? bits[i] >> 1 | bits[i + 1] << 63 : bits[i] >> 1;
      }
      step(current);
      return concat(concat(values_of(sum), values_of(current)), values_of(bits));
    });
    return {last.begin(), last.begin() + kStateWords};
  }

  // The outputs, with the steps as a last dimension.
  ValueId generate(const Values& state, int64_t steps) {
    const Dims shape = b_.type(state[0]).shape;
    const ValueId zero = b_.integer(0);
    const Values first = concat({b_.zeros({Element::kI64, join(shape, Dims{steps})}), zero}, state);
    return b_.repeat(steps, first, [&](const Values& in) {
      State current = state_of(std::span(in).subspan(2));
      const ValueId output = b_.reshape(step(current), join(shape, Dims{1}));
      const ValueId outputs = b_.add(DynamicUpdate{}, {in[0], output, zero, zero, in[1]});
      return concat({outputs, b_.apply(kAdd, {in[1], b_.integer(1)})}, values_of(current));
    })[0];
  }

  ValueId uniform(ValueId pieces, Element element) {
    const int digits = fraction_width(element) + 1;
    const ValueId top = b_.apply(kLshr, {pieces, b_.constant(b_.type(pieces).element, width(element) - digits)});
    return b_.apply(kMul, {b_.add(Convert{element}, {top}), b_.real(element, std::ldexp(1.0, -digits))});
  }

  static Polynomial polynomial(int64_t steps) { return Polynomial::skipping(static_cast<uint64_t>(steps)); }

  static ValueId step(State& state) {
    Words output;
    xoshiro::step(state, output);
    return output.id;
  }

  State state_of(std::span<const ValueId> words) {
    return {{{&b_, words[0]}, {&b_, words[1]}, {&b_, words[2]}, {&b_, words[3]}}};
  }
  static Values values_of(const State& state) { return {state[0].id, state[1].id, state[2].id, state[3].id}; }

  Builder& b_;
};

// The states as [streams, 4, batch], with any dimensions of the batch merged.
ValueId with_flat_batch(Builder& b, ValueId states) {
  const Dims& shape = b.type(states).shape;
  return b.reshape(states, {shape[0], kStateWords, product(std::span(shape).subspan(2))});
}

}  // namespace

ValueId expand_draw(const RandomDraw& op, Builder& b, const Values& operands) {
  const Type result = infer(op, {b.graph().types(operands), {}, {}}).front();
  return b.reshape(Expander(b).expand(op, with_flat_batch(b, operands[0])), result.shape);
}

ValueId expand_skip(const RandomSkip& op, Builder& b, const Values& operands) {
  return b.reshape(Expander(b).expand(op, with_flat_batch(b, operands[0])), b.type(operands[0]).shape);
}

}  // namespace offload::ir
