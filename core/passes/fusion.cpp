#include "core/passes/fusion.h"

#include <algorithm>
#include <utility>

#include "core/passes/idioms.h"

namespace offload::passes {
namespace {

using namespace ir;

constexpr int64_t kFilterSize = kernels::kFilterSize;
constexpr int64_t kPoolSize = kernels::kPoolSize;

// Outside these sizes XLA's own product is as fast as ours or faster; docs/kernels.md has the measurements.
constexpr int64_t kMinDenseColumns = 2;
constexpr int64_t kMaxDenseColumns = 12;
constexpr int64_t kMaxTransposedDenseColumns = 256;
constexpr int64_t kMinDenseSide = 768;

bool is_filled_with(const Dims& dims, int64_t value) {
  return std::ranges::all_of(dims, [&](int64_t entry) { return entry == value; });
}

bool is_square(const Window& window, int64_t size, int64_t stride, int64_t max_padding) {
  const auto is_allowed = [&](int64_t padding) { return 0 <= padding && padding <= max_padding; };
  return window.size == Dims{size, size} && is_filled_with(window.stride, stride) &&
         is_filled_with(window.dilation, 1) && std::ranges::all_of(join(window.pad_low, window.pad_high), is_allowed);
}

bool suits_kernel(const Graph& graph, const Op& op) {
  const Convolution* convolution = convolution_of(op);
  if (!convolution && !op.as<Dot>()) return false;
  const Type& first = graph.type(op.operands[0]);
  const Type& result = graph.type(op.result());
  if (result.element != Element::kF32 || first.count() == 0 || graph.type(op.operands[1]).count() == 0 ||
      result.count() == 0)
    return false;

  if (convolution) {
    return convolution->groups == 1 && is_square(convolution->window, kFilterSize, 1, kernels::kMaxPadding);
  }
  const int64_t max_columns =
      graph.defined_by<Transpose>(op.operands[0]) ? kMaxTransposedDenseColumns : kMaxDenseColumns;
  return result.rank() == 2 && std::ranges::min(first.shape) >= kMinDenseSide && result.size(1) >= kMinDenseColumns &&
         result.size(1) <= max_columns;
}

// Grows a fusion from its head, in the order in which the kernels apply things: bias, activation, pooling.
class Fuser {
 public:
  Fuser(const Graph& graph, const Uses& uses, const OpSet& taken, const Op& head)
      : graph_(graph), uses_(uses), taken_(taken), fusion_{{&head}, graph.type(head.result()), head.operands} {}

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
      absorb_rectifier();
      absorb_reshape();
      if (head.as<Convolution>()) absorb_pooling();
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

  void absorb_bias(int64_t dim) {
    const ValueId x = fusion_.result();
    const Op* add = uses_.sole<Elementwise>(x);
    if (!add || add->as<Elementwise>()->function != Function::kAdd) return;
    if (taken_.contains(add)) return;  // Two kernels can each look like the other's bias.
    fusion_.bias = repeated_vector(graph_, add->operands[add->operands[0] == x ? 1 : 0], Axis(fusion_.type.shape, dim));
    if (fusion_.bias) fusion_.ops.push_back(add);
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
    if (!op || graph_.type(image) != fusion_.type || !suits_kernels(*op->as<ReduceWindow>(), fusion_.type)) return;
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
  if (!suits_kernel(graph, head)) return std::nullopt;
  return Fuser(graph, uses, taken, head).run();
}

const Convolution* convolution_of(const Op& op) {
  if (const auto* gradient = op.as<ConvolutionInput>()) return &gradient->forward;
  if (const auto* gradient = op.as<ConvolutionFilter>()) return &gradient->forward;
  return op.as<Convolution>();
}

bool suits_kernels(const ReduceWindow& pooling, const Type& image) {
  return pooling.function == Function::kMax && is_square(pooling.window, kPoolSize, kPoolSize, 0) &&
         image.element == Element::kF32 && image.rank() == kImageRank;
}

}  // namespace offload::passes
