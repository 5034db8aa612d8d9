#include "core/targets/cpu/select/select_kernels.h"

#include <algorithm>
#include <string>
#include <unordered_map>
#include <utility>

#include "core/ir/rewriter.h"
#include "core/targets/cpu/select/block_images.h"
#include "core/targets/cpu/select/fusion.h"
#include "core/targets/cpu/select/idioms.h"

namespace offload::cpu {
namespace {

using namespace analysis;
using namespace ir;
namespace attribute = kernels::attribute;

// In fewer iterations, a loop would not repay transposing its weights.
constexpr int64_t kMinIterationsToTranspose = 8;

void set(CustomCall::Options& options, std::string_view name, auto value) {
  options.emplace_back(name, static_cast<int64_t>(value));
}

void set_padding(CustomCall::Options& options, const Window& window) {
  set(options, attribute::kPadLeft, window.pad_low[kWidth]);
  set(options, attribute::kPadRight, window.pad_high[kWidth]);
  set(options, attribute::kPadTop, window.pad_low[kHeight]);
  set(options, attribute::kPadBottom, window.pad_high[kHeight]);
}

void set_steps(CustomCall::Options& options, const Window& window) {
  set(options, attribute::kStrideX, window.stride[kWidth]);
  set(options, attribute::kStrideY, window.stride[kHeight]);
  set(options, attribute::kDilationX, window.dilation[kWidth]);
  set(options, attribute::kDilationY, window.dilation[kHeight]);
}

CustomCall::Options options_of(const Fusion& fusion) {
  CustomCall::Options options;
  const Op& head = fusion.head();
  if (!head.as<ConvolutionFilter>()) set(options, attribute::kActivation, fusion.activation);
  if (fusion.target == kernels::kConvolutionTarget) {
    set(options, attribute::kMaxPool, fusion.pooling);
  } else if (head.as<Convolution>()) {
    set_steps(options, head.as<Convolution>()->window);
  } else if (head.as<Dot>()) {
    set(options, attribute::kTransposed, fusion.transposed);
  } else {
    set(options, attribute::kSkipUnused, fusion.skip_unused);
  }
  if (const Convolution* convolution = convolution_of(head)) {
    set_padding(options, convolution->window);
    set(options, attribute::kReverse, convolution->reversed);
  }
  return options;
}

CustomCall::Options options_of(const ReduceWindow& pooling, const Type& image) {
  using kernels::Reduction;
  CustomCall::Options options;
  set(options, attribute::kChannels, image.size(kChannels));
  set(options, attribute::kReduction, pooling.function == Function::kMax ? Reduction::kMaximum : Reduction::kSum);
  set(options, attribute::kSizeX, pooling.window.size[kWidth]);
  set(options, attribute::kSizeY, pooling.window.size[kHeight]);
  set_steps(options, pooling.window);
  set_padding(options, pooling.window);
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
    if (needs_choices(op) || pools_beside_choices(op)) return call_choosing(op);
    if (is_plain_pooling(op)) return call_pooling(op);
    const While* outer = std::exchange(loop_, op.as<While>());
    copy(op);
    loop_ = outer;
  }

  // The dense kernel reads transposed weights in place, and copies the others piece by piece in each call.
  bool had_better_transpose(const Fusion& fusion) const {
    if (fusion.target != kernels::kDenseTarget || fusion.transposed || !loop_) return false;
    return fusion.type.size(1) > int64_t{kernels::kMaxStreamedVectors} &&
           (loop_->most_iterations == 0 || loop_->most_iterations >= kMinIterationsToTranspose) &&
           b_.depth(lookup(fusion.arrays[1])) < b_.depth();
  }

  void call_kernel(Fusion fusion) {
    const Builder::From from(b_, fusion.head().place);
    Values operands = lookup(fusion.arrays);
    if (had_better_transpose(fusion)) {
      operands[1] = b_.add(Transpose{{1, 0}}, {operands[1]});  // outside the loop
      fusion.transposed = true;
    }
    if (fusion.bias) operands.push_back(b_.flatten(lookup(*fusion.bias)));
    if (fusion.addend) {
      if (!fusion.bias) operands.push_back(b_.broadcast(b_.real(Element::kF32, -0.0), {fusion.type.size(kChannels)}));
      operands.push_back(b_.reshape(lookup(*fusion.addend), fusion.type.shape));
    }
    if (fusion.gate) operands.push_back(b_.reshape(lookup(*fusion.gate), fusion.type.shape));
    const CustomCall call{std::string(fusion.target), options_of(fusion), fusion.type};
    const ValueId result = b_.add(call, std::move(operands));
    // A later gate refers to what it tests without the reshape that the fusion may end in.
    for (const ValueId old : {fusion.result(), unshaped(source(), fusion.result())}) {
      bind(old, b_.reshape(result, source().type(old).shape));
    }
  }

  template <class K>
  bool is_suitable(const Op& op) const {
    return op.as<K>() && halves_image(op.as<K>()->forward, source().type(op.operands[0]));
  }

  bool needs_choices(const Op& op) const { return is_suitable<WindowSelect>(op) || is_suitable<WindowScatter>(op); }

  // Pooling by way of the choices forces XLA to make them early, so that the image need not outlive the forward pass.
  bool pools_beside_choices(const Op& op) const {
    const auto* pooling = op.as<ReduceWindow>();
    if (!pooling || !halves_image(*pooling, source().type(op.operands[0]))) return false;
    return std::ranges::any_of(uses_.of(op.operands[0]), [&](const Op* user) {
      return user && needs_choices(*user) && user->operands[0] == op.operands[0];
    });
  }

  // The builder shares the choices among all the ops that ask for them.
  void call_choosing(const Op& op) {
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

  bool is_plain_pooling(const Op& op) const {
    const auto* pooling = op.as<ReduceWindow>();
    return pooling && suits_pooling_kernel(*pooling, source().type(op.operands[0])) &&
           source().type(op.result()).count() > 0;
  }

  void call_pooling(const Op& op) {
    const CustomCall call{std::string(kernels::kPoolTarget),
                          options_of(*op.as<ReduceWindow>(), source().type(op.operands[0])),
                          source().type(op.result())};
    bind(op.result(), b_.add(call, lookup(op.operands)));
  }

  Builder& b_ = builder();
  Uses uses_;
  std::unordered_map<const Op*, Fusion> fusions_;  // by their last op
  OpSet absorbed_;
  const While* loop_ = nullptr;  // the innermost around the current op
};

}  // namespace

Graph select_kernels(const Graph& graph) { return KernelSelector(graph).run(); }

}  // namespace offload::cpu
