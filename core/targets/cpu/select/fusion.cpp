#include "core/targets/cpu/select/fusion.h"

#include <algorithm>
#include <utility>

#include "core/targets/cpu/select/idioms.h"

namespace offload::cpu {
namespace {

using namespace analysis;
using namespace ir;

constexpr int64_t kFilterSize = kernels::kFilterSize;
constexpr int64_t kPoolSize = kernels::kPoolSize;

// Outside these sizes XLA's own product is as fast as ours or faster; docs/kernels.md has the measurements.
constexpr int64_t kMaxDenseColumns = 256;
constexpr int64_t kMinStreamedSide = 768;
constexpr int64_t kMinCachedSide = 64;

// With fewer output channels, most lanes of a vector would be idle.
constexpr int64_t kMinChannels = kernels::kChannelBlock / 2;

bool is_filled_with(const Dims& dims, int64_t value) {
  return std::ranges::all_of(dims, [&](int64_t entry) { return entry == value; });
}

bool is_square(const Window& window, int64_t size, int64_t stride, int64_t max_padding) {
  const auto is_allowed = [&](int64_t padding) { return 0 <= padding && padding <= max_padding; };
  return window.size == Dims{size, size} && is_filled_with(window.stride, stride) &&
         is_filled_with(window.dilation, 1) && std::ranges::all_of(join(window.pad_low, window.pad_high), is_allowed);
}

bool is_within_limits(const Window& window) {
  const auto is_allowed = [](int64_t entry) { return 0 <= entry && entry <= int64_t{kernels::kMaxWindow}; };
  const auto are_allowed = [&](const Dims& dims) { return std::ranges::all_of(dims, is_allowed); };
  return window.size.size() == 2 && are_allowed(window.size) && are_allowed(window.stride) &&
         are_allowed(window.dilation) && are_allowed(window.pad_low) && are_allowed(window.pad_high);
}

using Target = std::optional<std::string_view>;

Target convolution_target(const Op& op, const Type& input, const Type& result) {
  const Convolution& convolution = *convolution_of(op);
  if (convolution.groups == 1 && is_square(convolution.window, kFilterSize, 1, kernels::kMaxPadding)) {
    if (op.as<ConvolutionInput>()) return kernels::kInputGradientTarget;
    return op.as<ConvolutionFilter>() ? kernels::kFilterGradientTarget : kernels::kConvolutionTarget;
  }
  if (!op.as<Convolution>() || !is_within_limits(convolution.window)) return std::nullopt;
  if (convolution.groups == 1) {
    return result.size(kChannels) >= kMinChannels ? Target(kernels::kGeneralConvolutionTarget) : std::nullopt;
  }
  const bool is_depthwise = input.size(kChannels) == convolution.groups && result.size(kChannels) == convolution.groups;
  return is_depthwise ? Target(kernels::kDepthwiseTarget) : std::nullopt;
}

bool suits_dense_kernel(const Type& weights, bool is_transposed, int64_t columns) {
  const int64_t side = std::ranges::min(weights.shape);
  if (columns <= int64_t{kernels::kMaxStreamedVectors}) return side >= kMinStreamedSide;
  const bool is_cached = side >= kMinCachedSide && weights.count() <= int64_t{kernels::kMaxCachedWeights};
  return columns <= kMaxDenseColumns && (is_cached || (is_transposed && side >= kMinStreamedSide));
}

Target target_for(const Graph& graph, const Op& op) {
  if (!convolution_of(op) && !op.as<Dot>()) return std::nullopt;
  const Type& first = graph.type(op.operands[0]);
  const Type& result = graph.type(op.result());
  if (result.element != Element::kF32 || first.count() == 0 || graph.type(op.operands[1]).count() == 0 ||
      result.count() == 0)
    return std::nullopt;

  if (!op.as<Dot>()) return convolution_target(op, first, result);
  const bool is_transposed = graph.defined_by<Transpose>(op.operands[0]) != nullptr;
  const bool suits = result.rank() == 2 && suits_dense_kernel(first, is_transposed, result.size(1));
  return suits ? Target(kernels::kDenseTarget) : std::nullopt;
}

// Grows a fusion from its head, in the order in which the kernels apply things: bias, addend, activation, pooling.
class Fuser {
 public:
  Fuser(const Graph& graph, const Uses& uses, const OpSet& taken, const Op& head, std::string_view target)
      : graph_(graph), uses_(uses), taken_(taken), fusion_{target, {&head}, graph.type(head.result()), head.operands} {}

  Fusion run() && {
    const Op& head = fusion_.head();
    if (head.as<ConvolutionFilter>()) {
      bypass_screen();
    } else if (head.as<ConvolutionInput>()) {
      absorb_screen();
      absorb_reshape();
      absorb_gate();
    } else {
      if (head.as<Dot>()) bypass_transpose();
      absorb_reshape();
      absorb_bias(head.as<Convolution>() ? int64_t{kChannels} : 0);
      absorb_reshape();
      if (fusion_.target == kernels::kGeneralConvolutionTarget) absorb_addend();
      absorb_rectifier();
      absorb_reshape();
      if (fusion_.target == kernels::kConvolutionTarget) absorb_pooling();
    }
    return std::move(fusion_);
  }

 private:
  // The dense kernel takes its weights second, like the others, and as they are before any transposition.
  void bypass_transpose() {
    const Op* transpose = graph_.defined_by<Transpose>(fusion_.arrays[0]);
    fusion_.transposed = transpose != nullptr;
    fusion_.arrays = {fusion_.arrays[1], transpose ? transpose->operands[0] : fusion_.arrays[0]};
  }

  void bypass_screen() {
    const std::optional<Screen> screen = match_screen(graph_, fusion_.arrays[0]);
    if (!screen || screen->cotangent != fusion_.arrays[1]) return;
    fusion_.arrays[0] = screen->screened;
    fusion_.skip_unused = true;
  }

  void absorb_screen() {
    const ValueId x = fusion_.result();
    for (const Op* user : uses_.of(x)) {
      const std::optional<Screen> screen = user ? match_screen(graph_, user->result()) : std::nullopt;
      if (!screen || screen->screened != x || screen->cotangent != fusion_.arrays[0]) continue;
      const auto& [magnitude, is_finite, either, select] = screen->ops;
      if (uses_.are_only(x, {magnitude, select}) && uses_.are_only(magnitude->result(), {is_finite}) &&
          uses_.are_only(is_finite->result(), {either}) && uses_.are_only(either->result(), {select})) {
        fusion_.ops.insert(fusion_.ops.end(), screen->ops.begin(), screen->ops.end());
        fusion_.skip_unused = true;
      }
    }
  }

  // Neither a bias nor an activation depends on the shape, only on the order of the elements.
  void absorb_reshape() {
    if (const Op* reshape = uses_.sole<Reshape>(fusion_.result())) fusion_.ops.push_back(reshape);
  }

  struct Addition {
    const Op* op;
    ValueId other;
  };

  // The sum that is the result's only use, unless it is taken: two kernels can each look like the other's bias.
  std::optional<Addition> next_addition() const {
    const ValueId x = fusion_.result();
    const Op* add = uses_.sole<Elementwise>(x);
    if (!add || add->as<Elementwise>()->function != Function::kAdd || taken_.contains(add)) return std::nullopt;
    return Addition{add, add->operands[add->operands[0] == x ? 1 : 0]};
  }

  void absorb_bias(int64_t dim) {
    const std::optional<Addition> add = next_addition();
    if (!add) return;
    fusion_.bias = repeated_vector(graph_, add->other, Axis(fusion_.type.shape, dim));
    if (fusion_.bias) fusion_.ops.push_back(add->op);
  }

  // A residual connection. A broadcast is left to XLA, which would otherwise have to store it.
  void absorb_addend() {
    const std::optional<Addition> add = next_addition();
    if (!add || graph_.defined_by<Broadcast>(unshaped(graph_, add->other))) return;
    fusion_.addend = add->other;
    fusion_.ops.push_back(add->op);
    absorb_reshape();
  }

  void absorb_rectifier() {
    const ValueId x = fusion_.result();
    for (const Op* user : uses_.of(x)) {
      const std::optional<Gate> gate = user ? match_gate(graph_, *user) : std::nullopt;
      if (!gate || !gate->is_rectifier()) continue;
      if (user->as<Elementwise>()->function == Function::kSelect) {
        const Op* test = graph_.definition(user->operands[0]);
        if (!uses_.are_only(x, {test, user}) || !uses_.are_only(test->result(), {user})) continue;
        fusion_.ops.push_back(test);
      } else if (!uses_.are_only(x, {user})) {
        continue;
      }
      fusion_.activation = gate->activation;
      fusion_.ops.push_back(user);
    }
  }

  // The gate's test is left where it is, to die if nothing else needs it.
  void absorb_gate() {
    const Op* user = uses_.sole<Elementwise>(fusion_.result());
    const std::optional<Gate> gate = user ? match_gate(graph_, *user) : std::nullopt;
    if (!gate || gate->is_rectifier()) return;
    fusion_.gate = gate->tested;
    fusion_.activation = gate->activation;
    fusion_.ops.push_back(user);
  }

  void absorb_pooling() {
    std::vector<const Op*> ops = floor_on(fusion_.result());
    ValueId image = ops.empty() ? fusion_.result() : ops.back()->result();
    const kernels::Pooling pooling = ops.empty() ? kernels::Pooling::kMaximum : kernels::Pooling::kFlooredMaximum;
    if (const Op* reshape = uses_.sole<Reshape>(image)) image = ops.emplace_back(reshape)->result();
    const Op* op = uses_.sole<ReduceWindow>(image);
    if (!op || graph_.type(image) != fusion_.type || !halves_image(*op->as<ReduceWindow>(), fusion_.type)) return;
    fusion_.pooling = pooling;
    fusion_.type = graph_.type(op->result());
    fusion_.ops.insert(fusion_.ops.end(), ops.begin(), ops.end());
    fusion_.ops.push_back(op);
  }

  // The test and the select of a floor, if nothing else uses `x`.
  std::vector<const Op*> floor_on(ValueId x) const {
    for (const Op* user : uses_.of(x)) {
      if (!user || match_floor(graph_, user->result()) != x) continue;
      const Op* test = graph_.definition(user->operands[0]);
      if (uses_.are_only(x, {test, user}) && uses_.are_only(test->result(), {user})) return {test, user};
    }
    return {};
  }

  const Graph& graph_;
  const Uses& uses_;
  const OpSet& taken_;  // by other fusions
  Fusion fusion_;
};

}  // namespace

std::optional<Fusion> fuse(const Graph& graph, const Uses& uses, const OpSet& taken, const Op& head) {
  const Target target = target_for(graph, head);
  if (!target) return std::nullopt;
  return Fuser(graph, uses, taken, head, *target).run();
}

const Convolution* convolution_of(const Op& op) {
  if (const auto* gradient = op.as<ConvolutionInput>()) return &gradient->forward;
  if (const auto* gradient = op.as<ConvolutionFilter>()) return &gradient->forward;
  return op.as<Convolution>();
}

bool halves_image(const ReduceWindow& pooling, const Type& image) {
  return pooling.function == Function::kMax && is_square(pooling.window, kPoolSize, kPoolSize, 0) &&
         image.element == Element::kF32 && image.rank() == kImageRank;
}

bool suits_pooling_kernel(const ReduceWindow& pooling, const Type& image) {
  return (pooling.function == Function::kMax || pooling.function == Function::kAdd) &&
         is_within_limits(pooling.window) && image.element == Element::kF32 && image.rank() == kImageRank &&
         image.count() > 0 && image.size(kChannels) >= kMinChannels;
}

}  // namespace offload::cpu
