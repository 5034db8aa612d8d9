#include "core/passes/select_kernels.h"

#include <algorithm>
#include <string>
#include <unordered_map>
#include <utility>

#include "core/ir/rewriter.h"
#include "core/passes/block_images.h"
#include "core/passes/fusion.h"
#include "core/passes/idioms.h"

namespace offload::passes {
namespace {

using namespace ir;
namespace attribute = kernels::attribute;

std::string_view target_of(const Op& head) {
  if (head.as<Convolution>()) return kernels::kConvolutionTarget;
  if (head.as<ConvolutionInput>()) return kernels::kInputGradientTarget;
  if (head.as<ConvolutionFilter>()) return kernels::kFilterGradientTarget;
  return kernels::kDenseTarget;
}

CustomCall::Options options_of(const Fusion& fusion) {
  CustomCall::Options options;
  const auto set = [&](std::string_view name, auto value) { options.emplace_back(name, static_cast<int64_t>(value)); };
  if (!fusion.head().as<ConvolutionFilter>()) set(attribute::kActivation, fusion.activation);
  if (fusion.head().as<Convolution>()) set(attribute::kMaxPool, fusion.pooling);
  if (fusion.head().as<Dot>()) set(attribute::kTransposed, fusion.transposed);
  if (fusion.head().as<ConvolutionInput>() || fusion.head().as<ConvolutionFilter>())
    set(attribute::kSkipUnused, fusion.skip_unused);
  if (const Convolution* convolution = convolution_of(fusion.head())) {
    const Window& window = convolution->window;
    set(attribute::kPadLeft, window.pad_low[kWidth]);
    set(attribute::kPadRight, window.pad_high[kWidth]);
    set(attribute::kPadTop, window.pad_low[kHeight]);
    set(attribute::kPadBottom, window.pad_high[kHeight]);
    set(attribute::kReverse, convolution->reversed);
  }
  return options;
}

class KernelSelector : public Rewriter {
 public:
  explicit KernelSelector(const Graph& graph) : Rewriter(graph), uses_(graph) {}

 private:
  // A call takes the place of the last op of its fusion, where all its operands are defined.
  void rewrite(const Op& op) override {
    if (std::optional<Fusion> fusion = fuse(source(), uses_, absorbed_, op)) {
      absorbed_.insert(fusion->ops.begin(), fusion->ops.end());
      const Op* last = fusion->ops.back();
      fusions_.emplace(last, std::move(*fusion));
    }

    if (const auto found = fusions_.find(&op); found != fusions_.end()) return call_kernel(found->second);
    if (absorbed_.contains(&op)) return;
    if (needs_choices(op) || pools_beside_choices(op)) return call_pooling(op);
    copy(op);
  }

  void call_kernel(const Fusion& fusion) {
    Values operands = lookup(fusion.arrays);
    if (fusion.bias) operands.push_back(b_.flatten(lookup(*fusion.bias)));
    if (fusion.gate) operands.push_back(b_.reshape(lookup(*fusion.gate), fusion.type.shape));
    const CustomCall call{std::string(target_of(fusion.head())), options_of(fusion), fusion.type};
    const ValueId result = b_.add(call, std::move(operands));
    // A later gate refers to what it tests without the reshape that the fusion may end in.
    for (const ValueId old : {fusion.result(), unshaped(source(), fusion.result())}) {
      bind(old, b_.reshape(result, source().type(old).shape));
    }
  }

  template <class K>
  bool is_suitable(const Op& op) const {
    return op.as<K>() && suits_kernels(op.as<K>()->forward, source().type(op.operands[0]));
  }

  bool needs_choices(const Op& op) const { return is_suitable<WindowSelect>(op) || is_suitable<WindowScatter>(op); }

  // Pooling by way of the choices forces XLA to make them early, so that the image need not outlive the forward pass.
  bool pools_beside_choices(const Op& op) const {
    const auto* pooling = op.as<ReduceWindow>();
    if (!pooling || !suits_kernels(*pooling, source().type(op.operands[0]))) return false;
    return std::ranges::any_of(uses_.of(op.operands[0]), [&](const Op* user) {
      return user && needs_choices(*user) && user->operands[0] == op.operands[0];
    });
  }

  // The builder shares the choices among all the ops that ask for them.
  void call_pooling(const Op& op) {
    const Type& image = source().type(op.operands[0]);
    const auto call = [&](std::string_view target, const Type& type, Values operands) {
      const CustomCall::Options options{{std::string(attribute::kChannels), image.size(kChannels)}};
      return b_.add(CustomCall{std::string(target), options, type}, std::move(operands));
    };
    Dims pooled = image.shape;
    for (const size_t dim : {kWidth, kHeight}) pooled[dim] /= int64_t{kernels::kPoolSize};
    const ValueId choices =
        call(kernels::kPoolChooseTarget, {Element::kI8, blocked_shape(pooled)}, {lookup(op.operands[0])});
    const auto target = op.as<WindowScatter>() ? kernels::kPoolScatterTarget : kernels::kPoolGatherTarget;
    bind(op.result(), call(target, source().type(op.result()), {lookup(op.operands.back()), choices}));
  }

  Builder& b_ = builder();
  Uses uses_;
  std::unordered_map<const Op*, Fusion> fusions_;  // by their last op
  OpSet absorbed_;
};

}  // namespace

Graph select_kernels(const Graph& graph) { return KernelSelector(graph).run(); }

}  // namespace offload::passes
