// Reductions over windows, and the two ops that their derivatives need.
#include "core/ir/ops/common.h"
#include "core/ir/ops/window.h"

namespace offload::ir {
namespace {

// The indices into the first operand that a result's window covers.
std::vector<Dims> window_at(const Window& window, const Dims& index, const Evaluation& site) {
  std::vector<Dims> places;
  for_each_index(window.size, [&](const Dims& tap) {
    Dims place = index;
    if (move_to_tap(window, tap, site.in[0].type, place)) places.push_back(place);
  });
  return places;
}

Scalar reduce_window(const ReduceWindow& op, const Dims& index, const Evaluation& site) {
  Scalar total = identity(op.function, site.type.element);
  for (const Dims& place : window_at(op.window, index, site)) site.fold(op.function, total, site.in[0][place]);
  return total;
}

std::optional<Dims> first_extremum(const ReduceWindow& op, const Dims& index, const Evaluation& site) {
  const Scalar extremum = reduce_window(op, index, site);
  for (const Dims& place : window_at(op.window, index, site)) {
    const Scalar x = site.in[0][place];
    if (x == extremum || site.f(kEq, x, x) == 0) return place;
  }
  return std::nullopt;
}

std::string undilated_attributes(const Window& window, int64_t rank) {
  return fmt::format("window_dimensions = {}, window_strides = {}, padding = {}",
                     size_array(filled_to(window.size, rank, 1)), size_array(filled_to(window.stride, rank, 1)),
                     padding(filled_to(window.pad_low, rank, 0), filled_to(window.pad_high, rank, 0)));
}

std::string window_attributes(const Window& window, int64_t rank) {
  return undilated_attributes(window, rank) + ", window_dilations = " + size_array(filled_to(window.dilation, rank, 1));
}

// In the order of kMax and kMin: a NaN beats any number, and -0.0 is below 0.0.
Operand is_as_extreme(Writer& out, Function extremum, const Operand& a, const Operand& b, const Type& type) {
  const Type flag{Element::kI1, {}};
  const Operand ordered = out.op(
      "compare", extremum == kMax ? Operands{b, a} : Operands{a, b}, tensor_type(flag),
      fmt::format(
          "comparison_direction = #stablehlo<comparison_direction LE>, compare_type = #stablehlo<comparison_type {}>",
          is_float(type.element) ? "TOTALORDER" : "SIGNED"));
  const Operand a_is_nan = out.apply(kNot, {out.apply(kEq, {a, a}, type)}, flag);
  return out.apply(kOr, {a_is_nan, out.apply(kAnd, {out.apply(kEq, {b, b}, type), ordered}, flag)}, flag);
}

template <class K>
Tangent linear_in_second(const K& op, const Linearization& site) {
  return site.tangents[1] ? site.b.add(op, {site.in[0], site.dense(1)}) : Tangent();
}

Types infer(const ReduceWindow& op, const OpTypes& in) {
  const Type& x = only_operand(in);
  require_reducer(op.function, x.element);
  return {{x.element, slide(op.window, x)}};
}

Tensor evaluate(const ReduceWindow& op, const Evaluation& site) {
  return site.tabulate([&](const Dims& i) { return reduce_window(op, i, site); });
}

Operands lower(const ReduceWindow& op, Lowering& site) {
  return site.emit_reduction("reduce_window", op.function, window_attributes(op.window, site.type.rank()));
}

Tangent tangent(const ReduceWindow& op, const Linearization& site) {
  if (op.function == kMul) return std::nullopt;
  return op.function == kAdd ? linear(op, site) : site.b.add(WindowSelect{op}, {site.in[0], site.dense(0)});
}

ValueId transpose(const ReduceWindow& op, Transposition& site) {
  return site.plus(site.b.add(WindowScatter{op}, {site.b.zeros(site.type()), site.cotangent}));
}

std::string obstacle(const ReduceWindow& op, size_t /*operand*/) {
  if (op.function == kMul) return "a product over windows";
  return op.function != kAdd && product(op.window.dilation) != 1 ? "an extremum over dilated windows" : "";
}

Types infer(const WindowSelect& op, const OpTypes& in) {
  require(operands(in, 2)[0] == in.operands[1], "operand types differ");
  require(op.forward.function == kMax || op.forward.function == kMin, "needs an extremum");
  return {result_of(op.forward, {in.operands[0]})};
}

Tensor evaluate(const WindowSelect& op, const Evaluation& site) {
  return site.tabulate([&](const Dims& i) {
    const std::optional<Dims> place = first_extremum(op.forward, i, site);
    return place ? site.in[1][*place] : Scalar();
  });
}

// XLA folds a window in any order and starts from the padding's value, so each element brings its position along.
Operands lower(const WindowSelect& op, Lowering& site) {
  Writer& out = site.out;
  const Function extremum = op.forward.function;
  const Type& image = site.operand_types[0];
  const Type scalar{image.element, {}};
  const Type flag{Element::kI1, {}};
  const Operand numbers = out.op("iota", {}, tensor_type({Element::kI64, {image.count()}}), "iota_dimension = 0 : i64");
  const Operands in = {site.in[0],
                       site.in[1],
                       out.op("reshape", {numbers}, tensor_type({Element::kI64, image.shape})),
                       out.scalar(image.element, identity(extremum, image.element).value()),
                       out.scalar(image.element, 0),
                       out.scalar(Element::kI64, image.count())};

  const Operands a = {out.fresh(scalar), out.fresh(scalar), out.fresh(index_type())};
  const Operands b = {out.fresh(scalar), out.fresh(scalar), out.fresh(index_type())};
  const std::string choose = out.region({a[0], a[1], a[2], b[0], b[1], b[2]}, [&] {
    const Operand is_earlier = out.apply(kLt, {a[2], b[2]}, index_type());
    const Operand is_level = is_as_extreme(out, extremum, a[0], b[0], scalar);
    const Operand is_ahead = out.apply(kNot, {is_as_extreme(out, extremum, b[0], a[0], scalar)}, flag);
    const Operand stays = out.apply(kSelect, {is_earlier, is_level, is_ahead}, flag);
    const auto chosen = [&](size_t i) { return out.op("select", {stays, a[i], b[i]}, a[i].type); };
    return Operands{chosen(0), chosen(1), chosen(2)};
  });
  const Operands results = {out.fresh(site.type), out.fresh(site.type), out.fresh({Element::kI64, site.type.shape})};
  out.write("reduce_window", in, results, window_attributes(op.forward.window, site.type.rank()), choose);
  return {results[1]};
}

ValueId transpose(const WindowSelect& op, Transposition& site) {
  return site.plus(site.b.add(WindowScatter{op.forward}, {site.primal(0), site.cotangent}));
}

Types infer(const WindowScatter& op, const OpTypes& in) {
  const Type& x = operands(in, 2)[0];
  require(op.forward.function != kMul && is_float(x.element), "needs a sum or an extremum of floats");
  require(result_of(op.forward, {x}) == in.operands[1], "needs a value per window");
  return {x};
}

Tensor evaluate(const WindowScatter& op, const Evaluation& site) {
  Tensor result = site.zeros();
  for_each_index(site.in[1].type.shape, [&](const Dims& i) {
    const auto add_to = [&](const Dims& place) { site.fold(kAdd, result[place], site.in[1][i]); };
    if (op.forward.function == kAdd) {
      std::ranges::for_each(window_at(op.forward.window, i, site), add_to);
    } else if (const std::optional<Dims> place = first_extremum(op.forward, i, site)) {
      add_to(*place);
    }
  });
  return result;
}

Operands lower(const WindowScatter& op, Lowering& site) {
  const auto& [function, window] = op.forward;
  const int64_t rank = site.type.rank();
  if (function == kAdd) {
    const Window back = transposed(window, site.type.shape, site.operand_types[1].shape);
    site.in = {site.in[1]};
    return site.emit_reduction(
        "reduce_window", kAdd,
        window_attributes(back, rank) + ", base_dilations = " + size_array(filled_to(window.stride, rank, 1)));
  }
  if (product(window.dilation) != 1) throw Error("window_scatter has no dilated form in StableHLO");
  Writer& out = site.out;
  const Type scalar{site.type.element, {}};
  const Operands pair = {out.fresh(scalar), out.fresh(scalar)};
  site.in.push_back(out.scalar(scalar.element, 0));
  const std::string choose =
      out.region(pair, [&] { return Operands{is_as_extreme(out, function, pair[0], pair[1], scalar)}; });
  return site.emit("select_and_scatter", undilated_attributes(window, rank),
                   choose + ", " + out.combiner(kAdd, scalar.element));
}

ValueId transpose(const WindowScatter& op, Transposition& site) {
  if (op.forward.function == kAdd) return site.plus(site.b.add(op.forward, {site.cotangent}));
  return site.plus(site.b.add(WindowSelect{op.forward}, {site.primal(0), site.cotangent}));
}

}  // namespace

constinit const Rules<ReduceWindow> ReduceWindow::kRules = {
    .traits = kWindowed,
    .infer = infer,
    .work = per_element_of<0>,
    .evaluate = evaluate,
    .lower = lower,
    .batch = on_trailing_dims,
    .tangent = tangent,
    .transpose = transpose,
    .obstacle = obstacle,
};

constinit const Rules<WindowSelect> WindowSelect::kRules = {
    .traits = kWindowed,
    .infer = infer,
    .work = per_element_of<0>,
    .evaluate = evaluate,
    .lower = lower,
    .batch = on_trailing_dims,
    .tangent = linear_in_second,
    .transpose = transpose,
    .is_differentiable_in = only<1>,
};

constinit const Rules<WindowScatter> WindowScatter::kRules = {
    .traits = kWindowed,
    .infer = infer,
    .work = per_result_element,
    .evaluate = evaluate,
    .lower = lower,
    .batch = on_trailing_dims,
    .tangent = linear_in_second,
    .transpose = transpose,
    .is_differentiable_in = only<1>,
};

}  // namespace offload::ir
