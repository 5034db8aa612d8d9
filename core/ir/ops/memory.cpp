// Strided loads and stores. transforms::lower_memory replaces them by ops that StableHLO has.
#include "core/ir/ops/common.h"
#include "core/ir/ops/stacked_vectors.h"

namespace offload::ir {
namespace {

// Offsets are arbitrary integers, so this wraps around.
int64_t offset_by(int64_t offset, int64_t distance) {
  return static_cast<int64_t>(static_cast<uint64_t>(offset) + static_cast<uint64_t>(distance));
}

// Whether the positions are those of the vector, in order.
bool covers(const Type& vector, const Dims& shape, const Dims& strides) {
  const Dims dense = dense_strides(shape);
  for (size_t d = 0; d < shape.size(); ++d) {
    if (shape[d] > 1 && strides[d] != dense[d]) return false;
  }
  return product(shape) == vector.count();
}

ValueId positions_in_lanes(const Batching& site, const Dims& shape, const Dims& strides) {
  const ValueId offsets = site.b.broadcast_leading(site.operand(1), join(shape, site.lanes));
  return site.b.apply(kAdd, {offsets, site.b.positions(shape, strides)});
}

Types infer(const Load& op, const OpTypes& in) {
  const Types& x = operands(in, 2);
  require(x[0].rank() == 1 && x[1] == index_type(), "needs a vector and an i64");
  require(op.shape.size() == op.strides.size(), "needs a stride per dimension");
  return {{x[0].element, op.shape}};
}

Tensor evaluate(const Load& op, const Evaluation& site) {
  const Tensor& vector = site.in[0];
  const Scalar offset = site.in[1][0];
  if (!offset) return site.unspecified();
  bool is_inside = true;
  const Tensor result = site.tabulate([&](const Dims& i) {
    const int64_t position = offset_by(*offset, dot(op.strides, i));
    is_inside &= vector.has(position);
    return vector.has(position) ? vector[position] : Scalar();
  });
  return is_inside || op.partial ? result : site.unspecified();
}

ValueId batch(const Load& op, const Batching& site) {
  const std::optional<Batching::Strided> offset = site.strided(1);
  if (!offset) return gather_in_lanes(site, positions_in_lanes(site, op.shape, op.strides));
  Dims strides = lane_strides(site.b.type(site.operand(0)), site.lanes);
  for (size_t d = 0; d < strides.size(); ++d) strides[d] += offset->strides[d];
  return site.b.add(Load{join(op.shape, site.lanes), join(op.strides, strides), op.partial},
                    {site.b.flatten(site.operand(0)), offset->base});
}

ValueId transpose(const Load& op, Transposition& site) {
  Load moving{{}, {}, op.partial};
  Reduce repeats{kAdd, {}};
  for (size_t d = 0; d < op.shape.size(); ++d) {
    if (op.strides[d] == 0) {
      repeats.dims.push_back(static_cast<int64_t>(d));
    } else {
      moving.shape.push_back(op.shape[d]);
      moving.strides.push_back(op.strides[d]);
    }
  }
  return site.add_at(site.primal(1), moving, site.b.add(repeats, {site.cotangent}));
}

// The element at a position, if the last store to the vector put a constant there.
Simpler stored_constant(const Simplification& site, int64_t position) {
  const Graph& graph = site.graph();
  const Op* store = graph.defined_by<Store>(site.in[0]);
  if (!store || store->as<Store>()->strides != Dims{1} || graph.splat(store->operands[3]) != 1) return std::nullopt;
  const Op* values = graph.defined_by<Constant>(store->operands[2]);
  const std::optional<int64_t> start = graph.splat(store->operands[1]);
  if (!values || !start || *start < 0 || position < *start) return std::nullopt;
  const std::vector<int64_t>& bits = values->as<Constant>()->bits;
  return position - *start < std::ssize(bits) ? site.b.constant(site.type.element, bits[at(position - *start)])
                                              : Simpler();
}

Simpler simplify(const Load& op, const Simplification& site) {
  const Graph& graph = site.graph();
  const Type& vector = site.operand_type(0);
  if (vector.count() == 0) return site.b.zeros(site.type);
  const auto offset = graph.splat(site.in[1]);
  if (offset == 0 && covers(vector, op.shape, op.strides)) return site.b.reshape(site.in[0], op.shape);
  const Op* constant = graph.defined_by<Constant>(site.in[0]);
  if (constant && offset && op.shape.empty() && *offset >= 0 && *offset < vector.count()) {
    return site.b.constant(site.type.element, constant->as<Constant>()->bits[at(*offset)]);
  }
  if (const Simpler known = offset && op.shape.empty() ? stored_constant(site, *offset) : Simpler()) return known;
  const Op* store = graph.defined_by<Store>(site.in[0]);
  if (store && store->operands[1] == site.in[1] && graph.splat(store->operands[3]) == 1 && !op.partial &&
      store->as<Store>()->strides == op.strides && graph.type(store->operands[2]) == site.type) {
    return store->operands[2];
  }
  return site.rearranged(false);
}

Types infer(const Store& op, const OpTypes& in) {
  const Types& x = operands(in, 4);
  require(x[0].rank() == 1 && x[1] == index_type() && x[2].element == x[0].element,
          "needs a vector, an i64 and values");
  require(x[3] == Type{Element::kI1, x[2].shape}, "needs an i1 per value");
  require(op.strides.size() == x[2].shape.size() && are_distinct(x[2].shape, op.strides), "positions must be distinct");
  return {x[0]};
}

Tensor evaluate(const Store& op, const Evaluation& site) {
  const Scalar offset = site.in[1][0];
  const Tensor& values = site.in[2];
  const Tensor& mask = site.in[3];
  if (std::ranges::count(mask.elements, 0) == mask.type.count()) return site.in[0];
  if (!offset) return site.unspecified();
  Tensor result = site.in[0];
  bool is_inside = true;
  for_each_index(values.type.shape, [&](const Dims& i) {
    const int64_t position = offset_by(*offset, dot(op.strides, i));
    is_inside &= result.has(position);
    if (is_inside) result[position] = apply(kSelect, site.type.element, {mask[i], values[i], result[position]});
  });
  return is_inside ? result : site.unspecified();
}

ValueId batch(const Store& op, const Batching& site) {
  Builder& b = site.b;
  const ValueId vectors = site.spread(0);
  const ValueId values = site.spread(2);
  const ValueId mask = site.spread(3);
  const Dims strides = join(op.strides, lane_strides(b.type(vectors), site.lanes));
  if (site.varies(1) || !are_distinct(b.type(values).shape, strides)) {
    const ValueId positions = positions_in_lanes(site, site.operand_type(2).shape, op.strides);
    return scatter_in_lanes(Scatter{true}, site, b.select(mask, positions, b.integer(-1)));
  }
  // An offset that is out of range spoils all the lanes, but then it is out of range in each of them.
  return b.reshape(b.add(Store{strides}, {b.flatten(vectors), site.operand(1), values, mask}), b.type(vectors).shape);
}

ValueId transpose(const Store& op, Transposition& site) {
  Builder& b = site.b;
  const Type& values = site.operand_type(2);
  const ValueId zeros = b.zeros(values);
  if (site.operand == 0) return site.plus(b.add(op, {site.cotangent, site.primal(1), zeros, site.primal(3)}));
  const ValueId stored = b.add(Load{values.shape, op.strides}, {site.cotangent, site.primal(1)});
  return site.plus(b.select(site.primal(3), stored, zeros));
}

Simpler simplify(const Store& op, const Simplification& site) {
  const Values& in = site.in;
  const Dims& shape = site.operand_type(2).shape;
  if (product(shape) == 0 || site.graph().splat(in[3]) == 0) return in[0];
  if (site.graph().splat(in[1]) != 0 || !covers(site.type, shape, op.strides)) return std::nullopt;
  return site.b.flatten(site.b.select(in[3], in[2], site.b.reshape(in[0], shape)));
}

}  // namespace

constinit const Rules<Load> Load::kRules = {
    .traits = kCopies | kReadsPart | kTakesPositions,
    .infer = infer,
    .work = kNoRule,
    .evaluate = evaluate,
    .lower = kNoRule,
    .batch = batch,
    .tangent = linear,
    .transpose = transpose,
    .simplify = simplify,
};

constinit const Rules<Store> Store::kRules = {
    .traits = kCopies | kUpdatesPart | kTakesPositions,
    .infer = infer,
    .work = kNoRule,
    .evaluate = evaluate,
    .lower = kNoRule,
    .batch = batch,
    .tangent = linear,
    .transpose = transpose,
    .simplify = simplify,
};

}  // namespace offload::ir
