// The ops that take a box out of an array, or put boxes together.
#include "core/ir/ops/common.h"

namespace offload::ir {
namespace {

Types infer(const Slice& op, const OpTypes& in) {
  const Type& x = only_operand(in);
  const size_t rank = x.shape.size();
  require(op.start.size() == rank && op.step.size() == rank && op.shape.size() == rank, "ranks differ");
  for (size_t d = 0; d < rank; ++d) {
    require(op.start[d] >= 0 && op.step[d] > 0 && op.start[d] + (op.shape[d] - 1) * op.step[d] < x.shape[d],
            "out of range");
  }
  return {{x.element, op.shape}};
}

Tensor evaluate(const Slice& op, const Evaluation& site) {
  return site.tabulate([&](Dims i) {
    for (size_t d = 0; d < i.size(); ++d) i[d] = op.start[d] + op.step[d] * i[d];
    return site.in[0][i];
  });
}

Operands lower(const Slice& op, Lowering& site) {
  Dims limit = op.start;
  for (size_t d = 0; d < limit.size(); ++d) limit[d] += (op.shape[d] - 1) * op.step[d] + 1;
  return site.emit("slice", fmt::format("start_indices = {}, limit_indices = {}, strides = {}", size_array(op.start),
                                        size_array(limit), size_array(op.step)));
}

ValueId batch(const Slice& op, const Batching& site) {
  const size_t rank = site.lanes.size();
  return site.add(Slice{join(op.start, Dims(rank, 0)), join(op.step, Dims(rank, 1)), join(op.shape, site.lanes)});
}

ValueId transpose(const Slice& op, Transposition& site) {
  Dims strides = dense_strides(site.type().shape);
  const ValueId offset = site.b.integer(dot(op.start, strides));
  for (size_t d = 0; d < strides.size(); ++d) strides[d] *= op.step[d];
  return site.b.reshape(site.add_at(offset, {op.shape, strides}, site.cotangent), site.type().shape);
}

Simpler simplify(const Slice& /*op*/, const Simplification& site) {
  return site.rearranged(site.operand_type(0) == site.type);
}

Types infer(const Concatenate& op, const OpTypes& in) {
  require(!in.operands.empty(), "needs an operand");
  Type result = in.operands.front();
  require_increasing({op.dim}, result.rank());
  int64_t& joined = result.shape[at(op.dim)];
  int64_t total = 0;
  for (const Type& part : in.operands) {
    require(part.rank() == result.rank(), "ranks differ");
    total += joined = part.size(op.dim);
    require(part == result, "operands differ outside the joined dimension");
  }
  joined = total;
  return {result};
}

Tensor evaluate(const Concatenate& op, const Evaluation& site) {
  return site.tabulate([&](Dims i) {
    auto part = site.in.begin();
    for (; i[at(op.dim)] >= part->type.size(op.dim); ++part) i[at(op.dim)] -= part->type.size(op.dim);
    return (*part)[i];
  });
}

Operands lower(const Concatenate& op, Lowering& site) {
  return site.emit("concatenate", fmt::format("dimension = {} : i64", site.type.rank() - 1 - op.dim));
}

ValueId transpose(const Concatenate& op, Transposition& site) {
  const Dims& shape = site.type().shape;
  Slice part{Dims(shape.size(), 0), Dims(shape.size(), 1), shape};
  for (size_t k = 0; k < site.operand; ++k) part.start[at(op.dim)] += site.operand_type(k).size(op.dim);
  return site.plus(site.b.add(part, {site.cotangent}));
}

// A vector whose elements the operands, as rows, take in turn. The parts of complex numbers are such.
Simpler dealt_from(const Simplification& site) {
  Simpler whole;
  const int64_t rows = std::ssize(site.in);
  for (int64_t row = 0; const ValueId part : site.in) {
    const Op* shaped = site.graph().definition(part);
    if (!shaped || !(shaped->as<Reshape>() || shaped->as<Broadcast>()) || site.b.type(part).size(0) != 1)
      return std::nullopt;
    const Op* piece = site.graph().defined_by<Slice>(shaped->operands[0]);
    if (!piece || *piece->as<Slice>() != Slice{{row++}, {rows}, {site.type.count() / rows}}) return std::nullopt;
    if (whole.value_or(piece->operands[0]) != piece->operands[0]) return std::nullopt;
    whole = piece->operands[0];
  }
  return whole && site.b.type(*whole).count() == site.type.count() ? whole : std::nullopt;
}

// The pieces of one array, in their order, are that array.
Simpler simplify(const Concatenate& op, const Simplification& site) {
  if (site.in.size() == 1) return site.in[0];
  if (const Simpler vector = op.dim == 0 ? dealt_from(site) : Simpler())
    return site.b.reshape(*vector, site.type.shape);
  Simpler whole;
  Dims start(site.type.shape.size());
  for (const ValueId part : site.in) {
    const Op* piece = site.graph().defined_by<Slice>(part);
    if (!piece || whole.value_or(piece->operands[0]) != piece->operands[0]) return std::nullopt;
    if (*piece->as<Slice>() != Slice{start, Dims(start.size(), 1), site.b.type(part).shape}) return std::nullopt;
    whole = piece->operands[0];
    start[at(op.dim)] += site.b.type(part).size(op.dim);
  }
  return whole && site.b.type(*whole) == site.type ? whole : std::nullopt;
}

void require_box(const Type& x, const Dims& box, std::span<const Type> starts) {
  require(std::ranges::equal(box, x.shape, std::less_equal<>()), "the box must fit in the operand");
  require(std::ranges::count(starts, index_type()) == x.rank() && starts.size() == box.size(),
          "needs an i64 per dimension");
}

// Where a box starts in the first operand, from the offsets that the operands end with.
std::optional<int64_t> corner_of(const Dims& box, const Tensors& in) {
  Dims corner;
  for (size_t d = 0; d < box.size(); ++d) {
    const int64_t room = in[0].type.shape[d] - box[d];
    const Scalar offset = in[in.size() - box.size() + d][0];
    if (!offset && room > 0) return std::nullopt;
    corner.push_back(std::clamp<int64_t>(offset.value_or(0), 0, room));
  }
  return in[0].position_of(corner);
}

Types infer(const DynamicSlice& op, const OpTypes& in) {
  const Type& x = operands(in, std::ssize(op.shape) + 1).front();
  require_box(x, op.shape, std::span(in.operands).subspan(1));
  return {{x.element, op.shape}};
}

Tensor evaluate(const DynamicSlice& op, const Evaluation& site) {
  const std::optional<int64_t> corner = corner_of(op.shape, site.in);
  if (!corner) return site.unspecified();
  return site.tabulate([&](const Dims& i) { return site.in[0][*corner + site.in[0].position_of(i)]; });
}

Operands lower(const DynamicSlice& op, Lowering& site) {
  std::reverse(site.in.begin() + 1, site.in.end());
  return site.emit("dynamic_slice", "slice_sizes = " + size_array(op.shape));
}

Simpler simplify(const DynamicSlice& op, const Simplification& site) {
  const Op* update = site.graph().defined_by<DynamicUpdate>(site.in[0]);
  if (update && site.b.type(update->operands[1]) == site.type &&
      std::equal(site.in.begin() + 1, site.in.end(), update->operands.begin() + 2)) {
    return update->operands[1];
  }
  Slice slice{{}, Dims(op.shape.size(), 1), op.shape};
  for (size_t d = 0; d < op.shape.size(); ++d) {
    const auto start = site.graph().splat(site.in[d + 1]);
    if (!start) return site.rearranged(site.operand_type(0) == site.type);
    slice.start.push_back(std::clamp<int64_t>(*start, 0, site.operand_type(0).shape[d] - op.shape[d]));
  }
  return site.b.add(slice, {site.in[0]});
}

Types infer(const DynamicUpdate& /*op*/, const OpTypes& in) {
  require(in.operands.size() >= 2 && in.operands[0].element == in.operands[1].element, "needs a box of like elements");
  require_box(in.operands[0], in.operands[1].shape, std::span(in.operands).subspan(2));
  return {in.operands[0]};
}

Tensor evaluate(const DynamicUpdate& /*op*/, const Evaluation& site) {
  const Tensor& box = site.in[1];
  const std::optional<int64_t> corner = corner_of(box.type.shape, site.in);
  if (!corner) return site.unspecified();
  Tensor result = site.in[0];
  for_each_index(box.type.shape, [&](const Dims& i) { result[*corner + result.position_of(i)] = box[i]; });
  return result;
}

Operands lower(const DynamicUpdate& /*op*/, Lowering& site) {
  std::reverse(site.in.begin() + 2, site.in.end());
  return site.emit("dynamic_update_slice");
}

Simpler simplify(const DynamicUpdate& /*op*/, const Simplification& site) {
  return site.operand_type(1) == site.type ? site.in[1] : Simpler();
}

}  // namespace

constinit const Rules<Slice> Slice::kRules = {
    .traits = kCopies | kReadsPart,
    .infer = infer,
    .work = kNoRule,
    .evaluate = evaluate,
    .lower = lower,
    .batch = batch,
    .tangent = linear,
    .transpose = transpose,
    .simplify = simplify,
};

constinit const Rules<Concatenate> Concatenate::kRules = {
    .traits = kCopies,
    .infer = infer,
    .work = kNoRule,
    .evaluate = evaluate,
    .lower = lower,
    .batch = on_trailing_dims,
    .tangent = linear,
    .transpose = transpose,
    .simplify = simplify,
};

constinit const Rules<DynamicSlice> DynamicSlice::kRules = {
    .traits = kCopies | kReadsPart,
    .infer = infer,
    .work = kNoRule,
    .evaluate = evaluate,
    .lower = lower,
    .batch = kNoRule,
    .tangent = kNoRule,
    .transpose = kNoRule,
    .simplify = simplify,
};

constinit const Rules<DynamicUpdate> DynamicUpdate::kRules = {
    .traits = kCopies | kUpdatesPart,
    .infer = infer,
    .work = kNoRule,
    .evaluate = evaluate,
    .lower = lower,
    .batch = kNoRule,
    .tangent = kNoRule,
    .transpose = kNoRule,
    .simplify = simplify,
};

}  // namespace offload::ir
