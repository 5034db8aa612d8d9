#include "core/targets/cpu/arrays/unfold_convolutions.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "core/ir/rewriter.h"

namespace offload::cpu {
namespace {

using namespace ir;
using enum Function;

constexpr int64_t kMostUnfolded = int64_t{1} << 25;  // elements

// Of an image with up to two dimensions in space. XLA's convolutions are as fast with more.
constexpr int64_t kMostChannels = 8;

// Each phase of an input's gradient has code of its own.
constexpr int64_t kMostPhases = 16;

// The shapes of a convolution's image, filters and result, in parts.
struct Geometry {
  Convolution op;
  Dims image;   // in space
  Dims places;  // of the window
  int64_t inputs = 0;
  int64_t outputs = 0;
  int64_t batch = 0;

  Geometry(Convolution kind, const Dims& x, const Dims& y)
      : op(std::move(kind)),
        image(x.begin(), x.end() - 2),
        places(y.begin(), y.end() - 2),
        inputs(x[image.size()]),
        outputs(y[image.size()]),
        batch(x.back()) {}

  int64_t space() const { return std::ssize(image); }
  int64_t rows() const { return product(places); }
  int64_t weights() const { return product(op.window.size) * inputs; }  // of one filter

  bool suits() const {
    const auto is_negative = [](int64_t pad) { return pad < 0; };
    const int64_t unfolded = rows() * weights() * batch;
    return op.groups == 1 && unfolded * outputs * product(image) > 0 && unfolded <= kMostUnfolded &&
           product(op.window.stride) <= kMostPhases &&
           std::ranges::none_of(join(op.window.pad_low, op.window.pad_high), is_negative);
  }
};

// Along one dimension, the pixels that are a stride apart from a first one, and the taps that reach them.
struct Phase {
  int64_t first_pixel = 0;
  int64_t pixels = 0;
  int64_t first_tap = 0;
  int64_t taps = 0;
  int64_t tap_step = 1;
  // Pixel i meets tap j in the window at `first_place + i - place_step * j`.
  int64_t first_place = 0;
  int64_t place_step = 1;

  Phase(const Geometry& geometry, size_t d, int64_t first) : first_pixel(first) {
    const Window& window = geometry.op.window;
    const int64_t stride = window.stride[d];
    const int64_t common = std::gcd(stride, window.dilation[d]);
    pixels = (geometry.image[d] - first + stride - 1) / stride;
    tap_step = stride / common;
    place_step = window.dilation[d] / common;
    const auto start = [&] { return first + window.pad_low[d] - first_tap * window.dilation[d]; };
    while (first_tap < window.size[d] && start() % stride != 0) ++first_tap;
    taps = (window.size[d] - first_tap + tap_step - 1) / tap_step;
    first_place = start() / stride;
  }
};

class Unfolder : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  void rewrite(const Op& op) override {
    const std::optional<Geometry> geometry = geometry_of(op);
    if (!geometry || !geometry->suits()) return copy(op);
    if (geometry->space() <= 2 && (geometry->inputs > kMostChannels || op.as<ConvolutionFilter>())) return copy(op);
    const Values in = lookup(op.operands);
    const ValueId result = op.as<Convolution>()        ? convolve(*geometry, in[0], in[1])
                           : op.as<ConvolutionInput>() ? input_gradient(*geometry, in[0], in[1])
                                                       : filter_gradient(*geometry, in[0], in[1]);
    bind(op.result(), b_.reshape(result, source().type(op.result()).shape));
  }

  std::optional<Geometry> geometry_of(const Op& op) const {
    if (!op.is(Trait::kWindowed) || !op.is(Trait::kProduct)) return std::nullopt;
    const Type& result = source().type(op.result());
    if (result.element != Element::kF32 && result.element != Element::kF64) return std::nullopt;
    const Dims& first = source().type(op.operands[0]).shape;
    if (const auto* forward = op.as<Convolution>()) return Geometry(*forward, first, result.shape);
    if (const auto* input = op.as<ConvolutionInput>()) return Geometry(input->forward, result.shape, first);
    return Geometry(op.as<ConvolutionFilter>()->forward, first, source().type(op.operands[1]).shape);
  }

  ValueId convolve(const Geometry& g, ValueId x, ValueId w) {
    const ValueId rows = b_.reshape(windows(g, x), {g.rows(), g.weights(), g.batch});
    return b_.add(Dot{}, {rows, for_each_image(g, filter_matrix(g, w))});
  }

  ValueId filter_gradient(const Geometry& g, ValueId x, ValueId dy) {
    const ValueId rows = b_.reshape(windows(g, x), {g.rows(), g.weights(), g.batch});
    const ValueId cotangent = b_.reshape(dy, {g.rows(), g.outputs, g.batch});
    const int64_t depth = g.rows() * g.batch;
    const ValueId left = b_.reshape(b_.add(Transpose{{1, 0, 2}}, {cotangent}), {g.outputs, depth});
    const ValueId right = b_.reshape(b_.add(Transpose{{0, 2, 1}}, {rows}), {depth, g.weights()});
    return unreversed(g, b_.add(Transpose{{1, 0}}, {b_.add(Dot{}, {left, right})}));
  }

  // The product gives each window's cotangent, and each pixel then collects from the windows that hold it.
  ValueId input_gradient(const Geometry& g, ValueId dy, ValueId w) {
    const ValueId filters = for_each_image(g, b_.add(Transpose{{1, 0}}, {filter_matrix(g, w)}));
    const ValueId rows = b_.flatten(b_.add(Dot{}, {b_.reshape(dy, {g.rows(), g.outputs, g.batch}), filters}));
    const Dims& stride = g.op.window.stride;
    const Dims shape = join(g.image, Dims{g.inputs * g.batch});
    ValueId image = b_.zeros({b_.type(dy).element, {product(shape)}});
    for (int64_t number = 0; number < product(stride); ++number) {
      std::vector<Phase> phases;
      phases.reserve(stride.size());
      int64_t offset = 0;
      Dims steps = dense_strides(shape);
      for (size_t d = 0; d < stride.size(); ++d) {
        offset += phases.emplace_back(g, d, number / dense_strides(stride)[d] % stride[d]).first_pixel * steps[d];
        steps[d] *= stride[d];
      }
      if (std::ranges::any_of(phases, [](const Phase& phase) { return phase.pixels * phase.taps == 0; })) continue;
      const ValueId sums = collect(g, rows, phases);
      if (product(stride) == 1) return sums;
      const ValueId everywhere = b_.splat({Element::kI1, b_.type(sums).shape}, 1);
      image = b_.add(Store{steps}, {image, b_.integer(offset), sums, everywhere});
    }
    return image;
  }

  // [pixels..., channel of an image], from `rows`, which are [places..., taps..., channel of an image].
  ValueId collect(const Geometry& g, ValueId rows, const std::vector<Phase>& phases) {
    const size_t space = phases.size();
    const Dims shape = join(join(g.places, g.op.window.size), Dims{g.inputs * g.batch});
    const Dims dense = dense_strides(shape);
    Load terms{shape, dense, /*partial=*/true};
    int64_t offset = 0;
    for (size_t d = 0; const Phase& phase : phases) {
      terms.shape[d] = phase.pixels;
      terms.shape[space + d] = phase.taps;
      terms.strides[space + d] = phase.tap_step * dense[space + d] - phase.place_step * dense[d];
      offset += phase.first_place * dense[d] + phase.first_tap * dense[space + d];
      ++d;
    }
    ValueId is_inside = b_.splat({Element::kI1, terms.shape}, 1);
    for (size_t d = 0; const Phase& phase : phases) {
      Dims steps(shape.size(), 0);
      steps[d] = 1;
      steps[space + d] = -phase.place_step;
      const ValueId place = b_.apply(kAdd, {b_.positions(terms.shape, steps), b_.integer(phase.first_place)});
      is_inside = b_.apply(kAnd, {is_inside, b_.apply(kUlt, {place, b_.integer(g.places[d++])})});
    }
    const ValueId zero = b_.constant(b_.type(rows).element, 0);
    const ValueId masked = b_.select(is_inside, b_.add(terms, {rows, b_.integer(offset)}), zero);
    return b_.add(Reduce{kAdd, sequence(g.space(), g.space())}, {masked});
  }

  // [places..., taps..., channel of an image]
  ValueId windows(const Geometry& g, ValueId x) {
    const Window& window = g.op.window;
    Dims padded = join(g.image, Dims{g.inputs * g.batch});
    x = b_.reshape(x, padded);
    Values corner(padded.size(), b_.integer(0));
    for (size_t d = 0; d < g.image.size(); ++d) {
      padded[d] += window.pad_low[d] + window.pad_high[d];
      corner[d] = b_.integer(window.pad_low[d]);
    }
    if (padded != b_.type(x).shape)
      x = b_.add(DynamicUpdate{}, concat({b_.zeros({b_.type(x).element, padded}), x}, corner));

    const Dims dense = dense_strides(padded);
    Load all{join(join(g.places, window.size), Dims{padded.back()}), {}};
    for (const Dims& steps : {window.stride, window.dilation}) {
      for (size_t d = 0; d < steps.size(); ++d) all.strides.push_back(steps[d] * dense[d]);
    }
    all.strides.push_back(dense.back());
    return b_.add(std::move(all), {b_.flatten(x), b_.integer(0)});
  }

  // Filters as those of a correlation, or the reverse.
  ValueId unreversed(const Geometry& g, ValueId w) {
    w = b_.reshape(w, join(g.op.window.size, Dims{g.inputs, g.outputs}));
    return g.op.reversed ? b_.add(Reverse{sequence(0, g.space())}, {w}) : w;
  }

  ValueId filter_matrix(const Geometry& g, ValueId w) { return b_.reshape(unreversed(g, w), {g.weights(), g.outputs}); }

  ValueId for_each_image(const Geometry& g, ValueId matrix) {
    return b_.broadcast(matrix, join(b_.type(matrix).shape, Dims{g.batch}));
  }

  Builder& b_ = builder();
};

}  // namespace

Graph unfold_convolutions(const Graph& graph) { return Unfolder(graph).run(); }

}  // namespace offload::cpu
