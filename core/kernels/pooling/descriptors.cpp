#include "core/kernels/pooling/descriptors.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace offload::kernels {
namespace {

template <class K>
bool needs_choices(const ir::Graph& graph, const ir::Op& op) {
  return op.as<K>() && halves_image(op.as<K>()->forward, graph.type(op.operands[0]));
}

// Pooling by way of the choices forces XLA to make them early, so that the image need not outlive the forward pass.
bool pools_beside_choices(const Fusion& fusion) {
  const auto* pooling = fusion.head().as<ir::ReduceWindow>();
  if (!pooling || !halves_image(*pooling, fusion.operand_type(0))) return false;
  const ir::ValueId image = fusion.head().operands[0];
  return std::ranges::any_of(fusion.uses().of(image), [&](const ir::Op* user) {
    return user && user->operands[0] == image &&
           (needs_choices<ir::WindowSelect>(fusion.graph(), *user) ||
            needs_choices<ir::WindowScatter>(fusion.graph(), *user));
  });
}

// The builder shares the choices among all the ops that ask for them.
Replacement move_chosen(const Descriptor& kernel, const Fusion& fusion) {
  ir::Dims pooled = fusion.operand_type(0).shape;
  for (const size_t dim : {kWidth, kHeight}) pooled[dim] /= int64_t{kPoolSize};
  const Attributes attributes = Attributes().set("channels", pooled[kChannels]);
  return [=, in = fusion.head().operands, type = fusion.type()](const CallSite& site) {
    const ir::ValueId choices =
        site.call(kPoolChoose.target, attributes, {ir::Element::kI8, blocked_shape(pooled)}, {site[in[0]]});
    return site.call(kernel.target, attributes, type, {site[in.back()], choices});
  };
}

Replacement select_gather(Fusion& fusion) {
  const bool suits = needs_choices<ir::WindowSelect>(fusion.graph(), fusion.head()) || pools_beside_choices(fusion);
  return suits ? move_chosen(kPoolGather, fusion) : Replacement();
}

Replacement select_scatter(Fusion& fusion) {
  const bool suits = needs_choices<ir::WindowScatter>(fusion.graph(), fusion.head());
  return suits ? move_chosen(kPoolScatter, fusion) : Replacement();
}

std::uint8_t* decode_choices(const Array& choices, const ImageShape& unpooled) {
  const Dimensions expected = dimensions_of(pooled_shape(unpooled));
  require(choices.element == Element::kI8 && choices.dimensions == expected,
          "the choices must have dtype i8 and shape {}", expected);
  return static_cast<std::uint8_t*>(choices.data);
}

}  // namespace

PoolChoice decode_pool_choose(const Call& call) {
  require_counts(call, /*operands=*/1, /*optional=*/0, /*attributes=*/1);
  const ImageShape shape = shape_of("input", call.operands[0], call);
  return {decode_image("input", call.operands[0], shape), decode_choices(call.result(), shape)};
}

PoolMove decode_pool_gather(const Call& call) {
  require_counts(call, /*operands=*/2, /*optional=*/0, /*attributes=*/1);
  const ImageShape shape = shape_of("input", call.operands[0], call);
  const ImageShape pooled = laid_out_as(call.result(), pooled_shape(shape));
  return {decode_image("input", call.operands[0], shape), decode_choices(call.operands[1], shape), pooled,
          decode_pixels("result", call.result(), pooled)};
}

PoolMove decode_pool_scatter(const Call& call) {
  require_counts(call, /*operands=*/2, /*optional=*/0, /*attributes=*/1);
  const ImageShape shape = shape_of("result", call.result(), call);
  return {decode_image("input", call.operands[0], pooled_shape(shape)), decode_choices(call.operands[1], shape), shape,
          decode_pixels("result", call.result(), shape)};
}

constinit const Descriptor kPoolChoose = {
    .target = "offload_pool_choose",
    .select = nullptr,
    .run = decode_and_run<decode_pool_choose, choose_maxima>,
    .image_operands = 0b1,
    .batched_operands = 0b1,
};

constinit const Descriptor kPoolGather = {
    .target = "offload_pool_gather",
    .select = select_gather,
    .run = decode_and_run<decode_pool_gather, gather_chosen>,
    .image_operands = 0b01,
    .gives_image = true,
    .batched_operands = 0b11,
};

constinit const Descriptor kPoolScatter = {
    .target = "offload_pool_scatter",
    .select = select_scatter,
    .run = decode_and_run<decode_pool_scatter, scatter_chosen>,
    .image_operands = 0b01,
    .gives_image = true,
    .batched_operands = 0b11,
};

}  // namespace offload::kernels
