#include "core/kernels/random/descriptors.h"

#include <fmt/ranges.h>

#include <limits>

#include "core/support/xoshiro.h"

namespace offload::kernels {
namespace {

// Any dimensions of the batch are merged.
ir::Dims with_flat_batch(const ir::Dims& shape) {
  return {shape[0], shape[1], ir::product(std::span(shape).subspan(2))};
}

template <class K, const Descriptor& kKernel>
Replacement select(Fusion& fusion) {
  const auto* op = fusion.head().as<K>();
  if (!op) return {};
  const ir::Type type{fusion.type().element, with_flat_batch(fusion.type().shape)};
  return [=, old = fusion.head().operands[0]](const CallSite& site) {
    const ir::ValueId states = site.b.reshape(site[old], with_flat_batch(site.b.type(site[old]).shape));
    return site.call(kKernel.target, Attributes().set("steps", op->steps), type, {states});
  };
}

Generators decode_generators(const Call& call) {
  require_counts(call, /*operands=*/1, /*optional=*/0, /*attributes=*/1);
  const Array& states = call.operands[0];
  require(
      states.element == Element::kI64 && states.dimensions.size() == 3 && states.dimensions[1] == xoshiro::kStateWords,
      "the states must be i64 of shape [N, 4, S], not {}", states.dimensions);
  return {.states = static_cast<const std::uint64_t*>(states.data),
          .streams = states.dimensions[2],
          .batch = states.dimensions[0],
          .steps = decode_attribute(call, "steps", std::numeric_limits<std::int64_t>::max()),
          .output = call.result().data};
}

std::size_t elements_per_word(Element element) {
  require(width(element) >= (is_float(element) ? 32 : 8), "the result must hold integers, f32 or f64");
  if (element == Element::kI8) return 8;
  if (element == Element::kI16) return 4;
  return element == Element::kI32 || element == Element::kF32 ? 2 : 1;
}

}  // namespace

Generators decode_random_draw(const Call& call) {
  Generators generators = decode_generators(call);
  const Element element = call.result().element;
  const Dimensions expected{generators.batch, generators.steps, generators.streams * elements_per_word(element)};
  require(call.result().dimensions == expected, "the result must have shape {}, not {}", expected,
          call.result().dimensions);
  if (element == Element::kF32) generators.draw = Draw::kFloat32;
  if (element == Element::kF64) generators.draw = Draw::kFloat64;
  return generators;
}

Generators decode_random_skip(const Call& call) {
  const Generators generators = decode_generators(call);
  require(call.result().element == Element::kI64 && call.result().dimensions == call.operands[0].dimensions,
          "the result must be like the states");
  return generators;
}

constinit const Descriptor kRandomDraw = {
    .target = "offload_random_draw",
    .select = select<ir::RandomDraw, kRandomDraw>,
    .run = decode_and_run<decode_random_draw, draw_random>,
};

constinit const Descriptor kRandomSkip = {
    .target = "offload_random_skip",
    .select = select<ir::RandomSkip, kRandomSkip>,
    .run = decode_and_run<decode_random_skip, skip_random>,
};

}  // namespace offload::kernels
