// The ops that read or write a vector at any positions.
#include "core/ir/ops/common.h"
#include "core/ir/ops/stacked_vectors.h"

namespace offload::ir {
namespace {

void require_positions(const Types& x) {
  require(x[0].rank() == 1 && x[1].element == Element::kI64, "needs a vector and i64 positions");
}

Types infer(const Gather& /*op*/, const OpTypes& in) {
  require_positions(operands(in, 2));
  return {{in.operands[0].element, in.operands[1].shape}};
}

Tensor evaluate(const Gather& /*op*/, const Evaluation& site) {
  return site.tabulate([&](const Dims& i) {
    const Scalar position = site.in[1][i];
    return position && site.in[0].has(*position) ? site.in[0][*position] : Scalar();
  });
}

Operands lower(const Gather& /*op*/, Lowering& site) {
  return site.emit("gather", fmt::format("dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [0], "
                                         "start_index_map = [0], index_vector_dim = {}>, slice_sizes = array<i64: 1>",
                                         site.type.rank()));
}

ValueId batch(const Gather& /*op*/, const Batching& site) { return gather_in_lanes(site, site.spread(1)); }

ValueId transpose(const Gather& /*op*/, Transposition& site) {
  return site.b.add(ScatterReduce{kAdd},
                    {site.so_far.value_or(site.b.zeros(site.type())), site.primal(1), site.cotangent});
}

Simpler simplify(const Gather& /*op*/, const Simplification& site) {
  return site.operand_type(0).count() == 0 ? site.b.zeros(site.type) : site.rearranged(false);
}

// `combine` takes a position, the element there and a value.
Tensor evaluate_scatter(const Evaluation& site, const auto& combine) {
  Tensor result = site.in[0];
  for (int64_t i = 0; i < site.in[1].type.count(); ++i) {
    const Scalar position = site.in[1][i];
    if (!position) return site.unspecified();
    if (result.has(*position)) result[*position] = combine(*position, result[*position], site.in[2][i]);
  }
  return result;
}

// Positions outside the vector may repeat, so `unique_indices` cannot be promised.
Operands lower_scatter(std::optional<Function> function, Lowering& site) {
  return site.emit("scatter",
                   fmt::format("scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], "
                               "scatter_dims_to_operand_dims = [0], index_vector_dim = {}>",
                               site.operand_types[1].rank()),
                   site.out.combiner(function, site.type.element));
}

template <class K>
ValueId batch_scatter(const K& op, const Batching& site) {
  return scatter_in_lanes(op, site, site.spread(1));
}

// The cotangent of the values, of which those `kept` that are inside the vector count.
ValueId gather_cotangent(Transposition& site, ValueId kept) {
  Builder& b = site.b;
  const ValueId positions = site.primal(1);
  const ValueId is_inside = b.apply(kUlt, {positions, b.integer(b.type(site.cotangent).count())});
  const ValueId gathered = b.add(Gather{}, {site.cotangent, positions});
  return site.plus(b.select(b.apply(kAnd, {is_inside, kept}), gathered, b.zeros(site.type())));
}

Types infer(const Scatter& /*op*/, const OpTypes& in) {
  const Types& x = operands(in, 3);
  require_positions(x);
  require(x[2] == Type{x[0].element, x[1].shape}, "needs a value per position");
  return {x[0]};
}

Tensor evaluate(const Scatter& op, const Evaluation& site) {
  std::vector<bool> is_written(site.in[0].elements.size());
  return evaluate_scatter(site, [&](int64_t position, Scalar /*old*/, Scalar value) {
    const bool breaks_promise = op.distinct && is_written[at(position)];
    is_written[at(position)] = true;
    return breaks_promise ? Scalar() : value;
  });
}

Operands lower(const Scatter& /*op*/, Lowering& site) { return lower_scatter(std::nullopt, site); }

ValueId transpose(const Scatter& op, Transposition& site) {
  Builder& b = site.b;
  const ValueId positions = site.primal(1);
  if (site.operand == 0) return site.plus(b.add(op, {site.cotangent, positions, b.zeros(site.operand_type(2))}));
  return gather_cotangent(site,
                          op.distinct ? b.boolean(true) : b.is_last_writer(positions, site.operand_type(0).count()));
}

Simpler simplify(const Scatter& /*op*/, const Simplification& site) {
  return site.operand_type(1).count() == 0 ? site.in[0] : Simpler();
}

Types infer(const ScatterReduce& op, const OpTypes& in) {
  Types results = infer(Scatter{}, in);
  require_reducer(op.function, results[0].element);
  return results;
}

Tensor evaluate(const ScatterReduce& op, const Evaluation& site) {
  return evaluate_scatter(
      site, [&](int64_t /*position*/, Scalar old, Scalar value) { return site.f(op.function, old, value); });
}

Operands lower(const ScatterReduce& op, Lowering& site) { return lower_scatter(op.function, site); }

Tangent tangent(const ScatterReduce& op, const Linearization& site) {
  if (op.function == kAdd) return linear(op, site);
  if (op.function == kMul) return std::nullopt;
  Builder& b = site.b;
  const ValueId wins = site.f(kEq, site.in[2], b.add(Gather{}, {site.result, site.in[1]}));
  return b.add(Scatter{}, {site.dense(0), b.select(wins, site.in[1], b.integer(-1)), site.dense(2)});
}

ValueId transpose(const ScatterReduce& /*op*/, Transposition& site) {
  return site.operand == 0 ? site.plus(site.cotangent) : gather_cotangent(site, site.b.boolean(true));
}

std::string obstacle(const ScatterReduce& op, size_t /*operand*/) {
  return op.function == kMul ? "a scatter that multiplies" : "";
}

}  // namespace

constinit const Rules<Gather> Gather::kRules = {
    .traits = kCopies | kReadsPart | kTakesPositions,
    .infer = infer,
    .work = per_result_element,
    .evaluate = evaluate,
    .lower = lower,
    .batch = batch,
    .tangent = linear,
    .transpose = transpose,
    .simplify = simplify,
};

constinit const Rules<Scatter> Scatter::kRules = {
    .traits = kCopies | kUpdatesPart | kTakesPositions,
    .infer = infer,
    .work = per_element_of<1>,
    .evaluate = evaluate,
    .lower = lower,
    .batch = batch_scatter,
    .tangent = linear,
    .transpose = transpose,
    .simplify = simplify,
};

constinit const Rules<ScatterReduce> ScatterReduce::kRules = {
    .traits = kUpdatesPart | kTakesPositions,
    .infer = infer,
    .work = per_element_of<1>,
    .evaluate = evaluate,
    .lower = lower,
    .batch = batch_scatter,
    .tangent = tangent,
    .transpose = transpose,
    .obstacle = obstacle,
};

}  // namespace offload::ir
