#include "core/kernels/descriptor/fusion.h"

#include <algorithm>

namespace offload::kernels {

using ir::Op;
using ir::ValueId;

bool Fusion::is_of_floats() const {
  return std::ranges::all_of(graph_.types(ir::concat(head().operands, head().results)), [](const ir::Type& type) {
    return type.element == ir::Element::kF32 && type.count() > 0;
  });
}

// Neither a bias nor an activation depends on the shape, only on the order of the elements.
void Fusion::absorb_reshape() {
  if (const Op* reshape = uses_.sole<ir::Reshape>(result())) ops_.push_back(reshape);
}

// The sum that is the result's only use, unless it is taken: two kernels can each look like the other's bias.
std::optional<Fusion::Addition> Fusion::next_addition() const {
  const Op* add = uses_.sole<ir::Elementwise>(result());
  if (!add || add->as<ir::Elementwise>()->function != ir::Function::kAdd || taken_.contains(add)) return std::nullopt;
  return Addition{add, add->operands[add->operands[0] == result() ? 1 : 0]};
}

std::optional<ValueId> Fusion::absorb_bias(int64_t dim) {
  absorb_reshape();
  const std::optional<Addition> add = next_addition();
  const std::optional<ValueId> bias = add ? repeated_vector(graph_, add->other, Axis(type_.shape, dim)) : std::nullopt;
  if (add && bias) ops_.push_back(add->op);
  return bias;
}

// A broadcast is left to XLA, which would otherwise have to store it.
std::optional<ValueId> Fusion::absorb_addend() {
  absorb_reshape();
  const std::optional<Addition> add = next_addition();
  if (!add || graph_.defined_by<ir::Broadcast>(unshaped(graph_, add->other))) return std::nullopt;
  ops_.push_back(add->op);
  return add->other;
}

Activation Fusion::absorb_rectifier() {
  absorb_reshape();
  const ValueId x = result();
  for (const Op* user : uses_.of(x)) {
    const std::optional<SignMask> mask = user ? match_mask(graph_, *user) : std::nullopt;
    if (!mask || !mask->is_rectifier()) continue;
    if (graph_.defined_by(ir::Function::kSelect, user->result())) {
      const Op* test = graph_.definition(user->operands[0]);
      if (!uses_.are_only(x, {test, user}) || !uses_.are_only(test->result(), {user})) continue;
      ops_.push_back(test);
    } else if (!uses_.are_only(x, {user})) {
      continue;
    }
    ops_.push_back(user);
    return mask->activation;
  }
  return Activation::kNone;
}

// The mask's test is left where it is, to die if nothing else needs it.
Fusion::Mask Fusion::absorb_mask() {
  absorb_reshape();
  const Op* user = uses_.sole<ir::Elementwise>(result());
  const std::optional<SignMask> mask = user ? match_mask(graph_, *user) : std::nullopt;
  if (!mask || mask->is_rectifier()) return {};
  ops_.push_back(user);
  return {mask->activation, mask->tested};
}

bool Fusion::absorb_unused_images(ValueId cotangent) {
  const Op* user = uses_.sole<ir::MaskUnused>(result());
  if (!user || match_unused_images(graph_, user->result(), cotangent) != result()) return false;
  ops_.push_back(user);
  return true;
}

Pooling Fusion::absorb_pooling() {
  absorb_reshape();
  std::vector<const Op*> ops = floor_on(result());
  ValueId image = ops.empty() ? result() : ops.back()->result();
  const Pooling pooling = ops.empty() ? Pooling::kMaximum : Pooling::kFlooredMaximum;
  if (const Op* reshape = uses_.sole<ir::Reshape>(image)) image = ops.emplace_back(reshape)->result();
  const Op* op = uses_.sole<ir::ReduceWindow>(image);
  if (!op || graph_.type(image) != type_ || !halves_image(*op->as<ir::ReduceWindow>(), type_)) return Pooling::kNone;
  type_ = graph_.type(op->result());
  ops_.insert(ops_.end(), ops.begin(), ops.end());
  ops_.push_back(op);
  return pooling;
}

// The test and the select of a floor, if nothing else uses `x`.
std::vector<const Op*> Fusion::floor_on(ValueId x) const {
  for (const Op* user : uses_.of(x)) {
    if (!user || match_floor(graph_, user->result()) != x) continue;
    const Op* test = graph_.definition(user->operands[0]);
    if (uses_.are_only(x, {test, user}) && uses_.are_only(test->result(), {user})) return {test, user};
  }
  return {};
}

Attributes& Attributes::padding(const ir::Window& window) {
  set("pad_left", window.pad_low[kWidth]).set("pad_right", window.pad_high[kWidth]);
  return set("pad_top", window.pad_low[kHeight]).set("pad_bottom", window.pad_high[kHeight]);
}

Attributes& Attributes::window(const ir::Window& window) {
  set("stride_x", window.stride[kWidth]).set("stride_y", window.stride[kHeight]);
  return set("dilation_x", window.dilation[kWidth]).set("dilation_y", window.dilation[kHeight]).padding(window);
}

}  // namespace offload::kernels
