// The three convolutions, which are the derivatives of one trilinear form in the image, the filters and the result.
#include <fmt/ranges.h>

#include "core/ir/ops/common.h"
#include "core/ir/ops/window.h"

namespace offload::ir {
namespace {

// Each weight meets each place in the result.
double count_terms(const Type& w, const Type& y) {
  const int64_t places = y.count() / std::max<int64_t>(y.size(y.rank() - 2), 1);
  return static_cast<double>(w.count()) * static_cast<double>(places);
}

// Calls `visit` with the indices into x, w and y of each term. The first is null on the padding.
void for_each_term(const Convolution& op, const Type& x, const Type& w, const Type& y, const auto& visit) {
  const size_t space = op.window.size.size();
  for_each_index(y.shape, [&](const Dims& k) {
    const int64_t group = k[space] / (y.shape[space] / op.groups);
    for_each_index(Dims(w.shape.begin(), w.shape.end() - 1), [&](const Dims& tap) {
      Dims i = k;
      i[space] = group * w.shape[space] + tap[space];
      Dims j = join(tap, Dims{k[space]});
      for (size_t d = 0; op.reversed && d < space; ++d) j[d] = w.shape[d] - 1 - j[d];
      visit(move_to_tap(op.window, tap, x, i) ? &i : nullptr, j, k);
    });
  });
}

Operand reverse_space(Lowering& site, const Operand& x) {
  const int64_t rank = site.type.rank();
  return site.out.op("reverse", {x}, x.type, "dimensions = " + array(mirror(sequence(0, rank - 2), rank)));
}

Operand transpose_to(Lowering& site, const Operand& x, const Type& type, const Dims& order) {
  return site.out.op("transpose", {x}, tensor_type({type.element, pick(type.shape, order)}),
                     "permutation = " + array(mirror(order, type.rank())));
}

// One of StableHLO's convolutions. A gradient swaps the parts that the last two dimensions of its operands play.
struct Sweep {
  Window window;
  Dims spacing = {};  // how far apart the first operand's elements are taken to be, if not 1
  bool swaps_images = false;
  bool swaps_filters = false;
  int64_t feature_groups = 1;
  int64_t batch_groups = 1;
};

Operand convolve(Lowering& site, const Sweep& sweep, const std::string& roles, const Type& result) {
  const Window& window = sweep.window;
  const int64_t space = std::ssize(window.size);
  return site.out.op(
      "convolution", site.in, tensor_type(result),
      fmt::format("dimension_numbers = #stablehlo.conv<{}>, window_strides = {}, padding = {}, lhs_dilation = {}, "
                  "rhs_dilation = {}, feature_group_count = {} : i64, batch_group_count = {} : i64, {}",
                  fmt::format(fmt::runtime(roles), fmt::format("{}", fmt::join(sequence(0, space), ", "))),
                  size_array(window.stride), padding(window.pad_low, window.pad_high),
                  size_array(filled_to(sweep.spacing, space, 1)), size_array(window.dilation), sweep.feature_groups,
                  sweep.batch_groups, site.precision()));
}

Operand convolve(Lowering& site, const Sweep& sweep) {
  if (!site.puts_channels_last) {
    const std::string images = sweep.swaps_images ? "[f, b, {0}]" : "[b, f, {0}]";
    return convolve(site, sweep, images + (sweep.swaps_filters ? "x[i, o, {0}]->" : "x[o, i, {0}]->") + images,
                    site.type);
  }
  const int64_t space = std::ssize(sweep.window.size);
  const auto last_two = [&](bool swaps) { return swaps ? Dims{space + 1, space} : Dims{space, space + 1}; };
  const Dims roles = last_two(sweep.swaps_images);
  const Dims images = join(join({roles[0]}, sequence(0, space)), Dims{roles[1]});
  const Dims filters = join(last_two(!sweep.swaps_filters), sequence(0, space));
  site.in = {transpose_to(site, site.in[0], site.operand_types[0], images),
             transpose_to(site, site.in[1], site.operand_types[1], filters)};
  const Type result{site.type.element, pick(site.type.shape, images)};
  const Dims back = join(sequence(1, space), sweep.swaps_images ? Dims{space + 1, 0} : Dims{0, space + 1});
  return transpose_to(site, convolve(site, sweep, "[b, {0}, f]x[{0}, i, o]->[b, {0}, f]", result), result, back);
}

Dims with_lanes_in_batch(Dims shape, const Batching& site) {
  shape.back() *= product(site.lanes);
  return shape;
}

// The lanes join the images' batch.
ValueId batch_images(const Kind& kind, const Batching& site) {
  if (site.varies(1)) throw Error("filters cannot vary with a lane");
  const ValueId images = site.b.reshape(site.operand(0), with_lanes_in_batch(site.operand_type(0).shape, site));
  return site.b.reshape(site.b.add(kind, {images, site.operand(1)}), join(site.result_type().shape, site.lanes));
}

Types infer(const Convolution& op, const OpTypes& in) {
  const Type& x = operands(in, 2)[0];
  const Type& w = in.operands[1];
  const Dims& taps = op.window.size;
  const int64_t space = std::ssize(taps);
  require(x.element == w.element && x.element != Element::kI1, "needs numbers of one type");
  require(x.rank() == space + 2 && w.rank() == space + 2, "needs two dimensions after the window's");
  require(std::equal(taps.begin(), taps.end(), w.shape.begin()), "the window must match the weights");
  require(op.groups > 0 && w.size(space) * op.groups == x.size(space) && w.size(space + 1) % op.groups == 0,
          "bad channels");
  Dims shape = slide(op.window, x);
  shape[taps.size()] = w.size(space + 1);
  return {{x.element, shape}};
}

double work(const Convolution& /*op*/, const Types& in, const Type& result) { return count_terms(in[1], result); }

Tensor evaluate(const Convolution& op, const Evaluation& site) {
  const Tensors& in = site.in;
  Tensor y = site.zeros();
  for_each_term(op, in[0].type, in[1].type, y.type, [&](const Dims* i, const Dims& j, const Dims& k) {
    site.fold(kAdd, y[k], site.f(kMul, i ? in[0][*i] : 0, in[1][j]));
  });
  return y;
}

Operands lower(const Convolution& op, Lowering& site) {
  if (op.reversed) site.in[1] = reverse_space(site, site.in[1]);
  return {convolve(site, {.window = op.window, .feature_groups = op.groups})};
}

ValueId batch(const Convolution& op, const Batching& site) { return batch_images(op, site); }

// Unused images are masked only under a branch, since that would come between the kernels of any network.
ValueId transpose(const Convolution& op, Transposition& site) {
  Builder& b = site.b;
  const auto masked = [&](ValueId x) {
    return site.is_conditional() ? b.add(MaskUnused{b.type(x).rank() - 1}, {x, site.cotangent}) : x;
  };
  if (site.operand == 1) return site.plus(b.add(ConvolutionFilter{op}, {masked(site.primal(0)), site.cotangent}));
  return site.plus(masked(b.add(ConvolutionInput{op, site.type().shape}, {site.cotangent, site.primal(1)})));
}

Types infer(const ConvolutionInput& op, const OpTypes& in) {
  const Type& dy = operands(in, 2)[0];
  const Type x{dy.element, op.shape};
  require(result_of(op.forward, {x, in.operands[1]}) == dy, "needs a cotangent of the convolution's result");
  return {x};
}

double work(const ConvolutionInput& /*op*/, const Types& in, const Type& /*result*/) {
  return count_terms(in[1], in[0]);
}

Tensor evaluate(const ConvolutionInput& op, const Evaluation& site) {
  const Tensors& in = site.in;
  Tensor x = site.zeros();
  for_each_term(op.forward, x.type, in[1].type, in[0].type, [&](const Dims* i, const Dims& j, const Dims& k) {
    if (i) site.fold(kAdd, x[*i], site.f(kMul, in[0][k], in[1][j]));
  });
  return x;
}

Operands lower(const ConvolutionInput& op, Lowering& site) {
  const auto& [window, groups, reversed] = op.forward;
  if (!reversed) site.in[1] = reverse_space(site, site.in[1]);
  if (groups > 1) {
    // The groups move from the filters' outputs to their inputs.
    Type& w = site.operand_types[1];
    const int64_t space = w.rank() - 2;
    const int64_t outputs = w.size(space + 1) / groups;
    const Type split{w.element, join(window.size, Dims{w.size(space), outputs, groups})};
    const Dims order = join(sequence(0, space + 1), Dims{space + 2, space + 1});
    const Operand moved = transpose_to(site, site.out.op("reshape", {site.in[1]}, tensor_type(split)), split, order);
    w.shape = join(window.size, Dims{w.size(space) * groups, outputs});
    site.in[1] = site.out.op("reshape", {moved}, tensor_type(w));
  }
  const Window back = transposed(window, op.shape, site.operand_types[0].shape);
  return {convolve(site, {.window = back, .spacing = window.stride, .swaps_filters = true, .feature_groups = groups})};
}

ValueId batch(const ConvolutionInput& op, const Batching& site) {
  return batch_images(ConvolutionInput{op.forward, with_lanes_in_batch(op.shape, site)}, site);
}

ValueId transpose(const ConvolutionInput& op, Transposition& site) {
  if (site.operand == 0) return site.plus(site.b.add(op.forward, {site.cotangent, site.primal(1)}));
  return site.plus(site.b.add(ConvolutionFilter{op.forward}, {site.cotangent, site.primal(0)}));
}

Types infer(const ConvolutionFilter& op, const OpTypes& in) {
  const Type& x = operands(in, 2)[0];
  const Type& dy = in.operands[1];
  const Convolution& forward = op.forward;
  const int64_t space = std::ssize(forward.window.size);
  require(x.rank() == space + 2 && dy.rank() == space + 2 && forward.groups > 0, "needs images");
  const Type w{x.element, join(forward.window.size, Dims{x.size(space) / forward.groups, dy.size(space)})};
  require(result_of(forward, {x, w}) == dy, "needs a cotangent of the convolution's result");
  return {w};
}

double work(const ConvolutionFilter& /*op*/, const Types& in, const Type& result) { return count_terms(result, in[1]); }

Tensor evaluate(const ConvolutionFilter& op, const Evaluation& site) {
  const Tensors& in = site.in;
  Tensor w = site.zeros();
  for_each_term(op.forward, in[0].type, w.type, in[1].type, [&](const Dims* i, const Dims& j, const Dims& k) {
    site.fold(kAdd, w[j], site.f(kMul, i ? in[0][*i] : 0, in[1][k]));
  });
  return w;
}

// The cotangent is the window here, and the batch is what is summed over.
Operands lower(const ConvolutionFilter& op, Lowering& site) {
  const auto& [window, groups, reversed] = op.forward;
  Window across{{}, window.dilation, window.pad_low, {}, window.stride};
  for (size_t d = 0; d < window.size.size(); ++d) {
    across.size.push_back(site.operand_types[1].shape[d]);
    const int64_t reach = (across.size[d] - 1) * window.stride[d] + (window.size[d] - 1) * window.dilation[d] + 1;
    across.pad_high.push_back(reach - site.operand_types[0].shape[d] - window.pad_low[d]);
  }
  const Operand filters =
      convolve(site, {.window = across, .swaps_images = true, .swaps_filters = true, .batch_groups = groups});
  return {reversed ? reverse_space(site, filters) : filters};
}

ValueId transpose(const ConvolutionFilter& op, Transposition& site) {
  if (site.operand == 1) return site.plus(site.b.add(op.forward, {site.primal(0), site.cotangent}));
  return site.plus(site.b.add(ConvolutionInput{op.forward, site.type().shape}, {site.primal(1), site.cotangent}));
}

}  // namespace

constinit const Rules<Convolution> Convolution::kRules = {
    .traits = kProduct | kWindowed,
    .infer = infer,
    .work = work,
    .evaluate = evaluate,
    .lower = lower,
    .batch = batch,
    .tangent = bilinear,
    .transpose = transpose,
};

constinit const Rules<ConvolutionInput> ConvolutionInput::kRules = {
    .traits = kProduct | kWindowed,
    .infer = infer,
    .work = work,
    .evaluate = evaluate,
    .lower = lower,
    .batch = batch,
    .tangent = bilinear,
    .transpose = transpose,
};

constinit const Rules<ConvolutionFilter> ConvolutionFilter::kRules = {
    .traits = kProduct | kWindowed,
    .infer = infer,
    .work = work,
    .evaluate = evaluate,
    .lower = lower,
    .batch = kNoRule,
    .tangent = bilinear,
    .transpose = transpose,
};

}  // namespace offload::ir
