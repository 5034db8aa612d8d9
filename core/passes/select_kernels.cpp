#include "core/passes/select_kernels.h"

#include <algorithm>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "core/ir/rewriter.h"
#include "core/kernels/contract.h"

namespace offload::passes {
namespace {

using namespace ir;
using kernels::Activation;
using OpSet = std::unordered_set<const Op*>;

constexpr int64_t kBlock = kernels::kChannelBlock;
constexpr int64_t kFilterSize = kernels::kFilterSize;
constexpr int64_t kPoolSize = kernels::kPoolSize;

// The dimensions of an image.
enum : int64_t { kWidth, kHeight, kChannels, kBatch };

// Outside these sizes XLA's own product is as fast as ours or faster; docs/kernels.md has the measurements.
constexpr int64_t kMinDenseColumns = 2;
constexpr int64_t kMaxDenseColumns = 12;
constexpr int64_t kMinDenseSide = 768;

// Who uses each value, and where.
class Uses {
 public:
  explicit Uses(const Graph& graph) : users_(graph.value_count()), regions_(graph.value_count()) {
    record(graph, graph.main);
  }

  // One entry for each use. A yield is a null op.
  const std::vector<const Op*>& of(ValueId value) const { return users_[index(value)]; }

  // Whether the ops that use `value` are exactly these, and run just as often as its definition. Fusing a value into a
  // user inside a loop would compute it again on every turn.
  bool are_only(ValueId value, std::initializer_list<const Op*> ops) const {
    const auto is_beside = [&](const Op* op) { return op && regions_[index(op->result())] == regions_[index(value)]; };
    return std::ranges::is_permutation(of(value), ops) && std::ranges::all_of(ops, is_beside);
  }

  // The op that `value` could be fused into, if there is one and it is a K.
  template <class K>
  const Op* sole(ValueId value) const {
    const Op* user = of(value).empty() ? nullptr : of(value).front();
    return user && user->as<K>() && are_only(value, {user}) ? user : nullptr;
  }

 private:
  void record(const Graph& graph, const Region& region) {
    for (const OpId id : region.ops) {
      const Op& op = graph.op(id);
      for (const ValueId operand : op.operands) users_[index(operand)].push_back(&op);
      for (const ValueId result : op.results) regions_[index(result)] = &region;
      record(graph, op.body);
    }
    for (const ValueId yield : region.yields) users_[index(yield)].push_back(nullptr);
  }

  std::vector<std::vector<const Op*>> users_;
  std::vector<const Region*> regions_;
};

// A convolution or a product, and the ops after it that one kernel call computes as well.
struct Fusion {
  std::vector<const Op*> ops;
  Type type;  // of the kernel's result if planar; the last op may have the same elements in another shape
  std::optional<ValueId> bias;
  Activation activation = Activation::kNone;
  bool max_pool = false;

  const Op& head() const { return *ops.front(); }
  ValueId result() const { return ops.back()->result(); }
};

bool is_filled_with(const Dims& dims, int64_t value) {
  return std::ranges::all_of(dims, [&](int64_t entry) { return entry == value; });
}

bool is_square(const Window& window, int64_t size, int64_t stride, int64_t max_padding) {
  const auto is_allowed = [&](int64_t padding) { return 0 <= padding && padding <= max_padding; };
  return window.size == Dims{size, size} && is_filled_with(window.stride, stride) &&
         is_filled_with(window.dilation, 1) && std::ranges::all_of(join(window.pad_low, window.pad_high), is_allowed);
}

bool suits_kernel(const Graph& graph, const Op& op) {
  if (!op.as<Convolution>() && !op.as<Dot>()) return false;
  const Type& first = graph.type(op.operands[0]);
  const Type& result = graph.type(op.result());
  if (result.element != Element::kF32 || first.count() == 0 || result.count() == 0) return false;

  if (const auto* convolution = op.as<Convolution>()) {
    return convolution->groups == 1 && is_square(convolution->window, kFilterSize, 1, kernels::kMaxPadding);
  }
  return result.rank() == 2 && std::ranges::min(first.shape) >= kMinDenseSide && result.size(1) >= kMinDenseColumns &&
         result.size(1) <= kMaxDenseColumns;
}

// Grows a fusion from its head, in the order in which the kernels apply things: bias, activation, pooling.
class Fuser {
 public:
  Fuser(const Graph& graph, const Uses& uses, const OpSet& taken, const Op& head)
      : graph_(graph), uses_(uses), taken_(taken), fusion_{{&head}, graph.type(head.result()), std::nullopt} {}

  Fusion run() && {
    const bool is_convolution = fusion_.head().as<Convolution>() != nullptr;
    absorb_reshape();
    absorb_bias(is_convolution ? int64_t{kChannels} : 0);
    absorb_reshape();
    absorb_activation();
    absorb_reshape();
    if (is_convolution) absorb_pooling();
    return std::move(fusion_);
  }

 private:
  // Neither a bias nor an activation depends on the shape, only on the order of the elements.
  void absorb_reshape() {
    if (const Op* reshape = uses_.sole<Reshape>(fusion_.result())) fusion_.ops.push_back(reshape);
  }

  void absorb_bias(int64_t dim) {
    const ValueId x = fusion_.result();
    const Op* add = uses_.sole<Elementwise>(x);
    if (!add || add->as<Elementwise>()->function != Function::kAdd) return;
    if (taken_.contains(add)) return;  // Two kernels can each look like the other's bias.
    const int64_t stride = dense_strides(fusion_.type.shape)[static_cast<size_t>(dim)];
    fusion_.bias = repeated_vector(add->operands[add->operands[0] == x ? 1 : 0], stride, fusion_.type.size(dim));
    if (fusion_.bias) fusion_.ops.push_back(add);
  }

  // A tensor v of `length` elements such that element i of `value` is v[i / stride % length].
  std::optional<ValueId> repeated_vector(ValueId value, int64_t stride, int64_t length) const {
    if (graph_.type(value).count() == length) return value;
    if (const Op* reshape = graph_.defined_by<Reshape>(value)) {
      return repeated_vector(reshape->operands[0], stride, length);
    }
    const Op* op = graph_.defined_by<Broadcast>(value);
    if (!op || graph_.type(op->operands[0]).count() != length) return std::nullopt;
    const Broadcast& broadcast = *op->as<Broadcast>();
    const Dims strides = dense_strides(broadcast.shape);
    const auto holds_vector = [&](size_t dim) { return broadcast.shape[dim] == length && strides[dim] == stride; };
    if (length > 1 && std::ranges::none_of(broadcast.dims, holds_vector)) return std::nullopt;
    return op->operands[0];
  }

  void absorb_activation() {
    const ValueId x = fusion_.result();
    for (const Op* user : uses_.of(x)) {
      if (!user || !user->as<Elementwise>()) continue;
      const Function function = user->as<Elementwise>()->function;
      if (function == Function::kMax && uses_.are_only(x, {user}) &&
          std::ranges::any_of(user->operands, [&](ValueId operand) { return is_zero(operand); })) {
        fusion_.activation = Activation::kMaxWithZero;
        fusion_.ops.push_back(user);
      } else if (function == Function::kSelect) {
        absorb_select(x, *user);
      }
    }
  }

  void absorb_select(ValueId x, const Op& select) {
    const Op* test = graph_.defined_by<Elementwise>(select.operands[0]);
    if (!test || !uses_.are_only(x, {test, &select}) || !uses_.are_only(test->result(), {&select})) return;
    const Function comparison = test->as<Elementwise>()->function;
    if (comparison != Function::kLt && comparison != Function::kLe) return;

    // Every rectifier selects the larger operand of its test, `a < b ? b : a`, with zero as one of them.
    const ValueId a = test->operands[0];
    const ValueId b = test->operands[1];
    const ValueId yes = select.operands[1];
    const ValueId no = select.operands[2];
    if (a == x && no == x && is_zero(b) && is_zero(yes)) {
      fusion_.activation = comparison == Function::kLt ? Activation::kZeroIfNegative : Activation::kMaxWithZero;
    } else if (b == x && yes == x && is_zero(a) && is_zero(no) && comparison == Function::kLt) {
      fusion_.activation = Activation::kKeepIfPositive;
    } else {
      return;
    }
    fusion_.ops.insert(fusion_.ops.end(), {test, &select});
  }

  // Not -0.0.
  bool is_zero(ValueId value) const { return graph_.splat(value) == 0; }

  void absorb_pooling() {
    const Op* op = uses_.sole<ReduceWindow>(fusion_.result());
    if (!op || graph_.type(fusion_.result()) != fusion_.type) return;
    const ReduceWindow& pooling = *op->as<ReduceWindow>();
    if (pooling.function != Function::kMax || !is_square(pooling.window, kPoolSize, kPoolSize, 0)) return;
    fusion_.max_pool = true;
    fusion_.type = graph_.type(op->result());
    fusion_.ops.push_back(op);
  }

  const Graph& graph_;
  const Uses& uses_;
  const OpSet& taken_;  // by other fusions
  Fusion fusion_;
};

Dims blocked_shape(const Type& image) {
  const int64_t blocks = (image.size(kChannels) + kBlock - 1) / kBlock;
  return {kBlock, image.size(kWidth), image.size(kHeight), blocks, image.size(kBatch)};
}

// The values that can stay in the blocked layout if a convolution gives its result in it: that result, and what is
// computed element by element from it and from constants alone. They must all end up as images of convolution kernels,
// since converting back would cost more than the layout saves; if not, there are none.
std::unordered_set<ValueId> blockable_values(const Graph& graph, const Uses& uses, const Fusion& fusion) {
  const bool fills_blocks = fusion.head().as<Convolution>() && 2 * fusion.type.size(kChannels) >= kBlock;
  if (!fills_blocks || graph.type(fusion.result()) != fusion.type) return {};

  std::unordered_set<ValueId> values{fusion.result()};
  Values operands;
  for (Values pending{fusion.result()}; !pending.empty();) {
    const ValueId value = pending.back();
    pending.pop_back();
    for (const Op* user : uses.of(value)) {
      if (user && user->as<Convolution>() && suits_kernel(graph, *user) && user->operands[1] != value) continue;
      if (!user || !user->as<Elementwise>()) return {};
      if (values.insert(user->result()).second) pending.push_back(user->result());
      operands.insert(operands.end(), user->operands.begin(), user->operands.end());
    }
  }
  const auto is_blockable = [&](ValueId operand) { return values.contains(operand) || graph.splat(operand); };
  if (!std::ranges::all_of(operands, is_blockable)) return {};
  return values;
}

CustomCall::Options options_of(const Fusion& fusion) {
  namespace attribute = kernels::attribute;
  CustomCall::Options options;
  const auto set = [&](std::string_view name, auto value) { options.emplace_back(name, static_cast<int64_t>(value)); };
  set(attribute::kActivation, fusion.activation);
  if (const auto* convolution = fusion.head().as<Convolution>()) {
    const Window& window = convolution->window;
    set(attribute::kMaxPool, fusion.max_pool);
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
    if (suits_kernel(source(), op)) {
      Fusion fusion = Fuser(source(), uses_, absorbed_, op).run();
      absorbed_.insert(fusion.ops.begin(), fusion.ops.end());
      const Op* last = fusion.ops.back();
      fusions_.emplace(last, std::move(fusion));
    }

    if (const auto found = fusions_.find(&op); found != fusions_.end()) return call_kernel(found->second);
    if (absorbed_.contains(&op)) return;
    if (op.as<Elementwise>() && blocked_.contains(op.result())) return copy_blocked(op);
    copy(op);
  }

  void call_kernel(const Fusion& fusion) {
    const bool is_convolution = fusion.head().as<Convolution>() != nullptr;
    Values operands = lookup(fusion.head().operands);
    if (!is_convolution) std::swap(operands[0], operands[1]);  // Both kernels take their weights second.
    if (fusion.bias) operands.push_back(builder().flatten(lookup(*fusion.bias)));

    blocked_.merge(blockable_values(source(), uses_, fusion));
    const bool is_blocked = blocked_.contains(fusion.result());
    const CustomCall call{std::string(is_convolution ? kernels::kConvolutionTarget : kernels::kDenseTarget),
                          options_of(fusion),
                          is_blocked ? Type{Element::kF32, blocked_shape(fusion.type)} : fusion.type};
    const ValueId result = builder().add(call, std::move(operands));
    bind(fusion.result(), is_blocked ? result : builder().reshape(result, source().type(fusion.result()).shape));
  }

  void copy_blocked(const Op& op) {
    Values operands;
    for (const ValueId operand : op.operands) {
      const Type& type = source().type(operand);
      operands.push_back(blocked_.contains(operand)
                             ? lookup(operand)
                             : builder().splat({type.element, blocked_shape(type)}, *source().splat(operand)));
    }
    bind(op.result(), builder().add(op.kind, std::move(operands)));
  }

  Uses uses_;
  std::unordered_map<const Op*, Fusion> fusions_;  // by their last op
  OpSet absorbed_;
  std::unordered_set<ValueId> blocked_;  // values of the source whose replacements are in the blocked layout
};

}  // namespace

Graph select_kernels(const Graph& graph) { return KernelSelector(graph).run(); }

}  // namespace offload::passes
