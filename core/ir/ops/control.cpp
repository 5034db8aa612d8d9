// The ops with bodies.
#include "core/ir/ops/common.h"

namespace offload::ir {
namespace {

Types joined(Types front, const Types& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

Types infer(const While& /*op*/, const OpTypes& in) {
  require(!in.operands.empty() && in.operands.front() == Type{Element::kI1, {}}, "the first operand must be an i1");
  require(in.parameters == in.operands && in.yields == in.operands, "the body must keep the state's types");
  return in.operands;
}

Types infer(const For& op, const OpTypes& in) {
  require(in.operands == joined({index_type(), index_type()}, in.yields), "needs two i64s and the state");
  require(in.parameters == joined({index_type()}, in.yields), "the body must take an i64 and the state");
  require(op.folds.size() == in.yields.size(), "needs a fold per state");
  for (size_t i = 0; i < op.folds.size(); ++i) {
    if (const auto function = op.fold(i)) require_reducer(*function, in.yields[i].element);
  }
  return in.yields;
}

Types infer(const If& /*op*/, const OpTypes& in) {
  require(joined(joined({{Element::kI1, {}}}, in.yields), in.parameters) == in.operands && !in.yields.empty(),
          "needs an i1, a fallback per result, and the body's inputs");
  return in.yields;
}

Types infer(const Map& op, const OpTypes& in) {
  operands(in, 0);
  require(in.parameters == Types(op.shape.size(), index_type()), "the body takes an i64 per dimension");
  Types results = in.yields;
  for (Type& result : results) result.shape = join(result.shape, op.shape);
  return results;
}

Types infer(const Call& /*op*/, const OpTypes& in) {
  require(in.parameters == in.operands, "the body must take the operands");
  return in.yields;
}

Types infer(const CustomGradient& /*op*/, const OpTypes& in) {
  require(joined(in.parameters, in.yields) == in.operands && !in.parameters.empty(),
          "the body must take a cotangent per y and yield one per x");
  return in.parameters;
}

template <class K>
constexpr Rules<K> with_body(Trait traits) {
  return {kHasBody | traits, infer, kNoRule, kNoRule, kNoRule, kNoRule, kNoRule, kNoRule};
}

}  // namespace

constinit const Rules<While> While::kRules = with_body<While>(kYieldsResults);
constinit const Rules<For> For::kRules = with_body<For>(kYieldsResults | kTargetSpecific);
constinit const Rules<If> If::kRules = with_body<If>(kNone);
constinit const Rules<Map> Map::kRules = with_body<Map>(kYieldsResults);
constinit const Rules<Call> Call::kRules = with_body<Call>(kTargetSpecific);
constinit const Rules<CustomGradient> CustomGradient::kRules = with_body<CustomGradient>(kGuidesDerivative);

}  // namespace offload::ir
