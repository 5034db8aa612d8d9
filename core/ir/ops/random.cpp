// Runs of xoshiro256++ generators.
#include <cmath>

#include "core/ir/ops/common.h"
#include "core/ir/ops/random_streams.h"
#include "core/support/xoshiro.h"

namespace offload::ir {
namespace {

// Calls `use` with the index and the value of each output, and returns the states afterwards.
Tensor run_generators(Tensor states, int64_t steps, const auto& use) {
  Dims generators = states.type.shape;
  generators[1] = 1;
  for_each_index(generators, [&](Dims i) {
    const auto with = [&](auto second) -> const Dims& { return i[1] = static_cast<int64_t>(second), i; };
    xoshiro::State<uint64_t> state{};
    bool is_known = true;
    for (size_t k = 0; k < state.size(); ++k) {
      is_known &= states[with(k)].has_value();
      state[k] = static_cast<uint64_t>(states[with(k)].value_or(0));
    }
    for (int64_t step = 0; is_known && step < steps; ++step) {
      uint64_t word = 0;
      xoshiro::step(state, word);
      use(with(step), word);
    }
    for (size_t k = 0; k < state.size(); ++k) {
      states[with(k)] = is_known ? Scalar(static_cast<int64_t>(state[k])) : Scalar();
    }
  });
  return states;
}

Types infer(const RandomSkip& op, const OpTypes& in) {
  const Type& states = only_operand(in);
  require(states.element == Element::kI64 && states.rank() >= 2 && states.size(1) == 4, "needs four i64s per stream");
  require(op.steps > 0, "needs a step");
  return {states};
}

Tensor evaluate(const RandomSkip& op, const Evaluation& site) {
  return run_generators(site.in[0], op.steps, [](const Dims& /*i*/, uint64_t /*word*/) {});
}

Types infer(const RandomDraw& op, const OpTypes& in) {
  Dims shape = infer(RandomSkip{op.steps}, in).front().shape;
  require(width(op.element) >= (is_float(op.element) ? 32 : 8), "needs whole bytes, or floats of 32 bits or more");
  shape[0] *= 64 / width(op.element);
  shape[1] = op.steps;
  return {{op.element, shape}};
}

Tensor evaluate(const RandomDraw& op, const Evaluation& site) {
  Type words = site.in[0].type;
  words.shape[1] = op.steps;
  Tensor outputs = Tensor::filled(words, {});
  run_generators(site.in[0], op.steps, [&](const Dims& i, uint64_t word) { outputs[i] = static_cast<int64_t>(word); });
  Tensor pieces = reinterpret(outputs, site.type);
  if (!is_float(op.element)) return pieces;
  const int digits = fraction_width(op.element) + 1;
  for (Scalar& piece : pieces.elements) {
    if (!piece) continue;
    const uint64_t top = zero_extend(op.element, *piece) >> (width(op.element) - digits);
    piece = float_bits(op.element, std::ldexp(static_cast<double>(top), -digits));
  }
  return pieces;
}

}  // namespace

constinit const Rules<RandomSkip> RandomSkip::kRules = {
    .traits = kNone,
    .infer = infer,
    .work = kNoRule,
    .evaluate = evaluate,
    .lower = kNoRule,
    .batch = on_trailing_dims,
    .tangent = kNoRule,
    .transpose = kNoRule,
    .expand = expand_skip,
};

constinit const Rules<RandomDraw> RandomDraw::kRules = {
    .traits = kNone,
    .infer = infer,
    .work = per_result_element,
    .evaluate = evaluate,
    .lower = kNoRule,
    .batch = on_trailing_dims,
    .tangent = kNoRule,
    .transpose = kNoRule,
    .expand = expand_draw,
};

}  // namespace offload::ir
