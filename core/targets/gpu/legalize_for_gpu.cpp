#include "core/targets/gpu/legalize_for_gpu.h"

#include <algorithm>

#include "core/ir/rewriter.h"

namespace offload::gpu {
namespace {

using namespace ir;
using enum Function;

// Of a matrix that multiplies a vector: how many rows keep a GPU busy, and how it may be split to make up for fewer.
constexpr int64_t kRowsToFill = 1 << 13;
constexpr int64_t kMostGroups = 8;
constexpr int64_t kFewestColumns = 64;

class GpuLegalizer : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  void rewrite(const Op& op) override {
    const Element element = source().type(op.result()).element;
    if (const int64_t groups = column_groups(op); groups > 1) {
      bind(op.result(), split_columns(op, groups));
    } else if (const auto* forward = op.as<Convolution>()) {
      bind(op.result(), is_float(element) ? correlate(*forward, op) : sum_taps(*forward, op));
    } else if (const auto* backward = op.as<ConvolutionInput>()) {
      bind(op.result(), correlate(*backward, op));
    } else {
      copy(op);
    }
  }

  // XLA sums the columns of a matrix with a block of threads for each few rows, which leaves most of the GPU idle. So
  // groups of columns are summed apart.
  ValueId split_columns(const Op& op, int64_t groups) {
    const Type& matrix = source().type(op.operands[0]);
    const Dims shape = {matrix.size(0), matrix.size(1) / groups, groups};
    const ValueId weights = b_.add(Broadcast{shape, {1, 2}}, {b_.reshape(lookup(op.operands[1]), {shape[1], groups})});
    const ValueId terms = b_.apply(kMul, {b_.reshape(lookup(op.operands[0]), shape), weights});
    const ValueId sums = b_.add(Reduce{kAdd, {1}}, {terms});
    const auto group = [&](int64_t g) { return b_.add(Slice{{0, g}, {1, 1}, {shape[0], 1}}, {sums}); };
    ValueId total = group(0);
    for (int64_t g = 1; g < groups; ++g) total = b_.apply(kAdd, {total, group(g)});
    return total;
  }

  int64_t column_groups(const Op& op) const {
    if (!op.as<Dot>() || source().defined_by<Transpose>(op.operands[0])) return 1;
    const Type& matrix = source().type(op.operands[0]);
    if (matrix.element == Element::kF16 || matrix.element == Element::kBF16) return 1;  // a Dot sums those in Float32
    if (source().type(op.result()).shape != Dims{matrix.size(0), 1}) return 1;
    const int64_t most = std::min({kMostGroups, kRowsToFill / matrix.size(0), matrix.size(1) / kFewestColumns});
    int64_t groups = std::max<int64_t>(most, 1);
    while (matrix.size(1) % groups != 0) --groups;
    return groups;
  }

  // XLA takes a convolution with a reversed filter for the gradient of another, and the reverse: cuDNN then runs the
  // wrong one of the two, with nothing fused. So the filter is reversed out of its sight.
  ValueId correlate(Convolution kind, const Op& op) {
    const ValueId filters = unreversed(kind, lookup(op.operands[1]));
    return b_.add(kind, {lookup(op.operands[0]), filters});
  }

  ValueId correlate(ConvolutionInput kind, const Op& op) {
    const ValueId filters = unreversed(kind.forward, lookup(op.operands[1]));
    return b_.add(kind, {lookup(op.operands[0]), filters});
  }

  ValueId unreversed(Convolution& kind, ValueId filters) {
    if (!std::exchange(kind.reversed, false) || product(kind.window.size) == 1) return filters;
    return b_.add(Barrier{}, {b_.add(Reverse{sequence(0, std::ssize(kind.window.size))}, {filters})});
  }

  // cuDNN has no exact integer convolution. XLA fuses these ops, so the taps are never stored.
  ValueId sum_taps(Convolution kind, const Op& op) {
    const ValueId images = lookup(op.operands[0]);
    const ValueId filters = unreversed(kind, lookup(op.operands[1]));
    const Type& result = source().type(op.result());
    const Dims& image = b_.type(images).shape;
    const Dims strides = dense_strides(image);
    const Window& window = kind.window;
    const int64_t space = std::ssize(window.size);
    const int64_t channels = b_.type(filters).size(space);

    // The terms are [taps..., channel, places..., output, image].
    const Dims shape = join(join(window.size, Dims{channels}), result.shape);
    const auto times = [&](ValueId x, int64_t factor) { return b_.apply(kMul, {x, b_.integer(factor)}); };
    const auto along = [&](int64_t dim) { return b_.add(Iota{shape, dim}); };
    const ValueId group = b_.apply(kDiv, {along(2 * space + 1), b_.integer(result.size(space) / kind.groups)});
    const ValueId channel = b_.apply(kAdd, {along(space), times(group, channels)});
    ValueId at =
        b_.apply(kAdd, {times(channel, strides[window.size.size()]), times(along(2 * space + 2), strides.back())});
    ValueId is_inside = b_.splat({Element::kI1, shape}, 1);
    for (size_t d = 0; d < window.size.size(); ++d) {
      const auto tap = static_cast<int64_t>(d);
      const ValueId padded =
          b_.apply(kAdd, {times(along(tap), window.dilation[d]), times(along(space + 1 + tap), window.stride[d])});
      const ValueId index = b_.apply(kSub, {padded, b_.integer(window.pad_low[d])});
      is_inside = b_.apply(kAnd, {is_inside, b_.apply(kUlt, {index, b_.integer(image[d])})});
      at = b_.apply(kAdd, {at, times(index, strides[d])});
    }
    const ValueId taps =
        b_.select(is_inside, b_.add(Gather{}, {b_.flatten(images), at}), b_.constant(result.element, 0));
    const ValueId weights = b_.add(Broadcast{shape, join(sequence(0, space + 1), Dims{2 * space + 1})}, {filters});
    return b_.add(Reduce{kAdd, sequence(0, space + 1)}, {b_.apply(kMul, {taps, weights})});
  }

  Builder& b_ = builder();
};

}  // namespace

Graph legalize_for_gpu(const Graph& graph) { return GpuLegalizer(graph).run(); }

}  // namespace offload::gpu
