#include "core/targets/cpu/select/block_images.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/ir/rewriter.h"
#include "core/kernels/list.h"

namespace offload::cpu {
namespace {

using namespace ir;
using kernels::Axis, kernels::blocked_shape, kernels::kChannels, kernels::kMinChannels, kernels::repeated_vector;

constexpr int64_t kBlock = kernels::kChannelBlock;

const kernels::Descriptor& descriptor_of(const CustomCall& call) {
  const kernels::Descriptor* found = kernels::find_kernel(call.target);
  return found ? *found : throw Error("there is no kernel named " + call.target);
}

bool keeps_places(const Op& op) { return op.is(Trait::kPointwise) || op.as<Reshape>(); }

std::optional<ValueId> repeated_element(const Graph& graph, ValueId broadcast) {
  const ValueId operand = graph.definition(unshaped(graph, broadcast))->operands[0];
  return graph.type(operand).count() == 1 ? std::optional(operand) : std::nullopt;
}

// Values that keep each other's elements in their places must have one layout, so they form a family.
class Families {
 public:
  explicit Families(const Graph& graph) : graph_(graph), parents_(graph.value_count()), families_(graph.value_count()) {
    std::iota(parents_.begin(), parents_.end(), 0);
    for_each_op(graph.main, &Families::unite);
    for_each_op(graph.main, &Families::note_images);
    for_each_op(graph.main, &Families::check);
    keep_planar(graph.main);
  }

  // The planar shape of the image that `value` is, if it is to be blocked.
  const Dims* blocked(ValueId value) const {
    const Family& family = families_[root(value)];
    return family.image && !family.is_planar && (*family.image)[kChannels] >= kMinChannels ? &*family.image : nullptr;
  }

 private:
  struct Family {
    std::optional<Dims> image;  // as the kernels see it
    bool is_planar = false;
  };

  void for_each_op(const Region& region, void (Families::*visit)(const Op&)) {
    for (const OpId id : region.ops) {
      (this->*visit)(graph_.op(id));
      for_each_op(graph_.op(id).body, visit);
    }
  }

  // A broadcast joins no family: it can be made again in any layout, and one zero must not tie all rectifiers together.
  bool is_broadcast(ValueId value) const { return graph_.defined_by<Broadcast>(unshaped(graph_, value)) != nullptr; }

  void unite(const Op& op) {
    if (!keeps_places(op)) return;
    for (const ValueId operand : op.operands) {
      if (op.as<Reshape>() || !is_broadcast(operand)) parents_[root(op.result())] = root(operand);
    }
  }

  void note_images(const Op& op) {
    const auto* call = op.as<CustomCall>();
    if (!call) return;
    const kernels::Descriptor& kernel = descriptor_of(*call);
    for (size_t i = 0; i < op.operands.size(); ++i) note(op.operands[i], (kernel.image_operands >> i & 1) != 0);
    for (const ValueId result : op.results) note(result, kernel.gives_image && op.results.size() == 1);
  }

  void note(ValueId value, bool is_image) {
    Family& family = families_[root(value)];
    const Dims& shape = graph_.type(value).shape;
    if (!is_image || family.image.value_or(shape) != shape) family.is_planar = true;
    family.image = shape;
  }

  void check(const Op& op) {
    if (op.as<CustomCall>()) return;
    if (keeps_places(op)) {
      const auto is_foreign = [&](ValueId operand) {
        return is_broadcast(operand) && !can_repeat(operand, op.result());
      };
      if (std::ranges::any_of(op.operands, is_foreign)) keep_planar(op.results);
      return;
    }
    if (!is_channel_sum(op)) keep_planar(op.operands);
    keep_planar(op.results);
    keep_planar(op.body);
  }

  bool can_repeat(ValueId broadcast, ValueId member) const {
    const Dims* image = blocked(member);
    return image &&
           (repeated_element(graph_, broadcast) || repeated_vector(graph_, broadcast, Axis(*image, kChannels)));
  }

  bool is_channel_sum(const Op& op) const {
    const Dims* image = op.as<Reduce>() ? blocked(op.operands[0]) : nullptr;
    return image && graph_.type(op.result()).element == Element::kF32 &&
           kernels::sums_onto(graph_, op, Axis(*image, kChannels));
  }

  void keep_planar(const Values& values) {
    for (const ValueId value : values) families_[root(value)].is_planar = true;
  }

  void keep_planar(const Region& region) {
    keep_planar(region.parameters);
    keep_planar(region.yields);
  }

  size_t root(ValueId value) const {
    size_t member = index(value);
    while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
    return member;
  }

  const Graph& graph_;
  mutable std::vector<size_t> parents_;  // a forest by value index, whose paths are halved as they are walked
  std::vector<Family> families_;         // by root
};

class ImageBlocker : public Rewriter {
 public:
  explicit ImageBlocker(const Graph& graph) : Rewriter(graph), families_(graph) {}

 private:
  void rewrite(const Op& op) override {
    if (const Dims* image = families_.blocked(op.result())) return bind(op.result(), in_blocks(op, *image));
    if (op.as<Reduce>() && families_.blocked(op.operands[0])) return bind(op.result(), sum_channels(op));
    copy(op);
  }

  ValueId in_blocks(const Op& op, const Dims& image) {
    if (op.as<Reshape>()) return lookup(op.operands[0]);
    if (const auto* call = op.as<CustomCall>()) {
      return b_.add(CustomCall{call->target, call->options, {{Element::kF32, blocked_shape(image)}}},
                    lookup(op.operands));
    }
    Values operands;
    for (const ValueId operand : op.operands) {
      operands.push_back(families_.blocked(operand) ? lookup(operand) : repeat(operand, image));
    }
    return b_.add(op.kind, std::move(operands));
  }

  ValueId repeat(ValueId broadcast, const Dims& image) {
    const Element element = source().type(broadcast).element;
    const Dims shape = blocked_shape(image);
    if (const auto scalar = repeated_element(source(), broadcast))
      return b_.broadcast(b_.reshape(lookup(*scalar), {}), shape);

    const int64_t blocks = shape[1 + kChannels];
    Values pieces{b_.flatten(lookup(*repeated_vector(source(), broadcast, Axis(image, kChannels))))};
    if (const int64_t spare = blocks * kBlock - image[kChannels]; spare > 0)
      pieces.push_back(b_.zeros({element, {spare}}));
    const ValueId vector = b_.reshape(b_.add(Concatenate{0}, std::move(pieces)), {kBlock, blocks});
    return b_.add(Broadcast{shape, {0, 1 + kChannels}}, {vector});
  }

  ValueId sum_channels(const Op& op) {
    const Type& type = source().type(op.result());
    const CustomCall call{std::string(kernels::kChannelSums.target), {}, {{type.element, {type.count()}}}};
    return b_.reshape(b_.add(call, lookup(op.operands)), type.shape);
  }

  Builder& b_ = builder();
  Families families_;
};

}  // namespace

Graph block_images(const Graph& graph) { return ImageBlocker(graph).run(); }

}  // namespace offload::cpu
