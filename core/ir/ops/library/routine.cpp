// Calls of a library's routines. Their derivatives are stated in src/derivatives, apart from the transpose of a linear
// one, by which those statements are turned into forward mode.
#include "core/ir/ops/common.h"

namespace offload::ir {
namespace {

Dims batch_of(const Type& matrices) { return {matrices.shape.begin() + 2, matrices.shape.end()}; }

Types infer(const Routine& op, const OpTypes& in) {
  require(!in.operands.empty() && at(op.which) < op.results.size(), "needs an operand and that result");
  require(std::ranges::all_of(op.results, [](const Type& type) { return type.rank() == 2; }), "must give matrices");
  for (const Type& operand : in.operands) {
    require(operand.rank() >= 2, "needs matrices");
    require(operand.rank() == 2 || batch_of(operand) == batch_of(in.operands[0]), "batch sizes differ");
  }
  const Type& result = op.results[at(op.which)];
  return {{result.element, join(result.shape, batch_of(in.operands[0]))}};
}

double work(const Routine& /*op*/, const Types& in, const Type& result) {
  int64_t steps = 1;
  for (const Type& operand : in) steps = std::max(steps, std::min(operand.size(0), operand.size(1)));
  return static_cast<double>(result.count()) * static_cast<double>(steps);
}

// The lanes share a matrix that is the same for all, as that of a solve often is.
ValueId batch(const Routine& op, const Batching& site) {
  const ValueId first = site.spread(0);
  Values in = {first};
  for (size_t i = 1; i < site.operand_count(); ++i) {
    const Type& own = site.operand_type(i);
    const bool is_shared = own.rank() == 2 && !site.varies(i);
    in.push_back(is_shared         ? site.operand(i)
                 : own.rank() == 2 ? site.b.broadcast_between(site.operand(i), 2, batch_of(site.b.type(first)))
                                   : site.spread(i));
  }
  return site.b.add(op, std::move(in));
}

bool is_linear(const Routine& op, size_t operand) { return !op.adjoint.empty() && op.which == 0 && operand == 0; }

Tangent tangent(const Routine& op, const Linearization& site) {
  if (!is_linear(op, 0) || !site.tangents[0]) return std::nullopt;
  Values in = site.in;
  in[0] = site.dense(0);
  return site.b.add(op, std::move(in));
}

ValueId transpose(const Routine& op, Transposition& site) {
  Routine adjoint = op;
  std::swap(adjoint.letters, adjoint.adjoint);
  Values in = {site.cotangent};
  while (in.size() < site.operand_count()) in.push_back(site.primal(in.size()));
  return site.plus(site.b.add(std::move(adjoint), std::move(in)));
}

std::string obstacle(const Routine& op, size_t operand) {
  return is_linear(op, operand) ? "" : fmt::format("the library routine `{}`", op.name);
}

}  // namespace

constinit const Rules<Routine> Routine::kRules = {
    .traits = kForeign,
    .infer = infer,
    .work = work,
    .evaluate = kNoRule,
    .lower = kNoRule,
    .batch = batch,
    .tangent = tangent,
    .transpose = transpose,
    .obstacle = obstacle,
};

}  // namespace offload::ir
