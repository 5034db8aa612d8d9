#include "core/ir/ops/stacked_vectors.h"

namespace offload::ir {
namespace {

using enum Function;

ValueId flat_positions(const Batching& site, ValueId vectors, ValueId positions) {
  Builder& b = site.b;
  const ValueId starts = b.positions(site.lanes, lane_strides(b.type(vectors), site.lanes));
  return b.apply(kAdd, {positions, b.broadcast_leading(starts, b.type(positions).shape)});
}

}  // namespace

Dims lane_strides(const Type& vectors, const Dims& lanes) {
  const Dims dense = dense_strides(vectors.shape);
  return join(Dims(lanes.size() + 1 - dense.size(), 0), std::span(dense).subspan(1));
}

ValueId gather_in_lanes(const Batching& site, ValueId positions) {
  return site.b.add(Gather{}, {site.b.flatten(site.operand(0)), flat_positions(site, site.operand(0), positions)});
}

// A position outside one lane's vector must not land in another's.
ValueId scatter_in_lanes(const Kind& kind, const Batching& site, ValueId positions) {
  Builder& b = site.b;
  const ValueId vectors = site.spread(0);
  const ValueId inside = b.apply(kUlt, {positions, b.integer(b.type(vectors).size(0))});
  const ValueId flat = b.select(inside, flat_positions(site, vectors, positions), b.integer(-1));
  return b.reshape(b.add(kind, {b.flatten(vectors), flat, site.spread(2)}), b.type(vectors).shape);
}

}  // namespace offload::ir
