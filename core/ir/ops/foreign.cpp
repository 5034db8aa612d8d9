// The ops that XLA runs as custom calls.
#include <fmt/ranges.h>

#include "core/ir/ops/common.h"

namespace offload::ir {
namespace {

template <class K>
Types stated_results(const K& op, const OpTypes& in) {
  require(!op.results.empty(), "needs a result");
  require(op.overwritten.size() % 2 == 0, "needs a result for each overwritten operand");
  for (size_t i = 0; i < op.overwritten.size(); i += 2) {
    const size_t operand = at(op.overwritten[i]);
    const size_t result = at(op.overwritten[i + 1]);
    require(operand < in.operands.size() && result < op.results.size() && in.operands[operand] == op.results[result],
            "an overwritten operand must be like its result");
  }
  return op.results;
}

// Without these, XLA may hand a custom call its arrays in any order that it likes.
std::string row_major_layouts(const Types& arrays) {
  std::vector<std::string> orders;
  for (const Type& type : arrays) {
    const std::string order = type.rank() == 0 ? "" : "[" + sizes(sequence(0, type.rank())) + "]";
    orders.push_back(fmt::format("dense<{}> : tensor<{}xindex>", order, type.rank()));
  }
  return fmt::format("[{}]", fmt::join(orders, ", "));
}

Operands lower_call(const auto& op, const std::string& target, Lowering& site) {
  std::vector<std::string> aliases;
  for (size_t i = 0; i < op.overwritten.size(); i += 2) {
    // One result is no tuple.
    aliases.push_back(
        fmt::format("#stablehlo.output_operand_alias<output_tuple_indices = [{}], operand_index = {}, "
                    "operand_tuple_indices = []>",
                    op.results.size() > 1 ? std::to_string(op.overwritten[i + 1]) : "", op.overwritten[i]));
  }
  Operands results;
  for (const Type& type : op.results) results.push_back(site.out.fresh(type));
  site.out.write(
      "custom_call", site.in, results,
      fmt::format("{}, output_operand_aliases = [{}], operand_layouts = {}, result_layouts = {}", target,
                  fmt::join(aliases, ", "), row_major_layouts(site.operand_types), row_major_layouts(op.results)));
  return results;
}

Operands lower(const CustomCall& op, Lowering& site) {
  std::vector<std::string> options;
  options.reserve(op.options.size());
  for (const auto& [key, value] : op.options) options.push_back(fmt::format("{} = {} : i64", key, value));
  return lower_call(op,
                    fmt::format(R"(call_target_name = "{}", api_version = 4 : i32, backend_config = {{{}}})", op.target,
                                fmt::join(options, ", ")),
                    site);
}

Operands lower(const Kernel& op, Lowering& site) { return lower_call(op, site.launcher(op), site); }

Types infer(const Record& /*op*/, const OpTypes& in) {
  require(in.operands.size() >= 2 && in.operands[0] == index_type() && in.operands[1] == Type{Element::kI1, {}},
          "needs an i64 and an i1");
  return {index_type()};
}

ValueId expand(const Record& op, Builder& b, const Values& in) {
  return b.add(CustomCall{std::string(Record::kTarget), {{"effect", op.effect}}, {index_type()}}, in);
}

}  // namespace

constinit const Rules<CustomCall> CustomCall::kRules = {
    .traits = kForeign | kTargetSpecific,
    .infer = stated_results,
    .work = kNoRule,
    .evaluate = kNoRule,
    .lower = lower,
    .batch = kNoRule,
    .tangent = kNoRule,
    .transpose = kNoRule,
};

constinit const Rules<Kernel> Kernel::kRules = {
    .traits = kForeign | kTargetSpecific,
    .infer = stated_results,
    .work = kNoRule,
    .evaluate = kNoRule,
    .lower = lower,
    .batch = kNoRule,
    .tangent = kNoRule,
    .transpose = kNoRule,
};

constinit const Rules<Record> Record::kRules = {
    .traits = kForeign,
    .infer = infer,
    .work = kNoRule,
    .evaluate = kNoRule,
    .lower = kNoRule,
    .batch = kNoRule,
    .tangent = kNoRule,
    .transpose = kNoRule,
    .expand = expand,
    .is_differentiable_in = no_operand,
};

}  // namespace offload::ir
