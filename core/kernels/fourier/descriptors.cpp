#include "core/kernels/fourier/descriptors.h"

#include <limits>

#include "core/kernels/fourier/fourier.h"

namespace offload::kernels {
namespace {

Replacement select(Fusion& fusion) {
  const auto* op = fusion.head().as<ir::Fourier>();
  if (!op) return {};
  return [=, type = fusion.type(), signal = fusion.head().operands[0]](const CallSite& site) {
    const Attributes attributes =
        Attributes().set("inverse", op->is_inverse).set("dims", op->dims).set("real_length", op->real_length);
    return site.call(kFourier.target, attributes, type, {site[signal]});
  };
}

ir::Type type_of(const Array& array) { return {array.element, {array.dimensions.rbegin(), array.dimensions.rend()}}; }

Transform decode(const Call& call) {
  require_counts(call, /*operands=*/1, /*optional=*/0, /*attributes=*/3);
  const size_t dims = decode_attribute(call, "dims", 3);
  const size_t real_length = decode_attribute(call, "real_length", std::numeric_limits<int64_t>::max());
  const ir::Fourier op{decode_flag(call, "inverse"), static_cast<int64_t>(dims), static_cast<int64_t>(real_length)};
  const ir::Type input = type_of(call.operands[0]), output = type_of(call.result());
  require(input.count() > 0 && ir::infer(op, {{input}, {}, {}}) == ir::Types{output}, "the result must fit the signal");
  const std::span shape = std::span((op.is_inverse ? output : input).shape).subspan(real_length > 0 ? 0 : 1);
  return {.input = call.operands[0].data,
          .output = call.result().data,
          .is_double = input.element == Element::kF64,
          .is_inverse = op.is_inverse,
          .is_real = real_length > 0,
          .lengths = {shape.begin(), shape.begin() + op.dims},
          .batch = static_cast<size_t>(ir::product(shape.subspan(dims)))};
}

}  // namespace

constinit const Descriptor kFourier = {
    .target = "offload_fourier", .select = select, .run = decode_and_run<decode, transform_signals>};

}  // namespace offload::kernels
