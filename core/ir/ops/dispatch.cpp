// Finds the rules of whichever op a Kind holds.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/ir/ops/common.h"

namespace offload::ir {
namespace {

template <class Result>
Result apply_rule(const Kind& kind, std::string_view what, const auto& pick, auto&... arguments) {
  const auto apply = [&](const auto& op) -> Result {
    if (!pick(op.kRules)) throw Error(fmt::format("{} has no rule for {}", name(kind), what));
    return pick(op.kRules)(op, arguments...);
  };
  return std::visit(apply, kind);
}

template <size_t... kIndices>
std::optional<Kind> find_kind(std::string_view name, std::index_sequence<kIndices...> /*all*/) {
  std::optional<Kind> found;
  ((std::variant_alternative_t<kIndices, Kind>::kName == name &&
    (found.emplace(std::in_place_index<kIndices>), true)) ||
   ...);
  return found;
}

}  // namespace

std::string_view name(const Kind& kind) {
  if (const auto* op = get_if<Elementwise>(&kind)) return name(op->function);
  return std::visit([](const auto& op) { return op.kName; }, kind);
}

std::optional<Kind> kind_named(std::string_view name) {
  if (const std::optional<Function> function = function_named(name)) return Elementwise{*function};
  if (name == Elementwise::kName) return std::nullopt;
  return find_kind(name, std::make_index_sequence<std::variant_size_v<Kind>>());
}

bool has_trait(const Kind& kind, Trait traits) {
  return overlap(std::visit([](const auto& op) { return op.kRules.traits; }, kind), traits);
}

Types infer(const Kind& kind, const OpTypes& in) {
  try {
    Types results = std::visit([&](const auto& op) { return op.kRules.infer(op, in); }, kind);
    for (const Type& result : results) {
      require(std::ranges::all_of(result.shape, [](int64_t size) { return size >= 0; }), "negative size");
    }
    return results;
  } catch (const Error& error) {
    std::vector<std::string> types;
    for (const Type& type : in.operands) types.push_back(to_string(type));
    throw Error(fmt::format("{}({}): {}", name(kind), fmt::join(types, ", "), error.what()));
  }
}

double work(const Kind& kind, const Types& operands, const Type& result) {
  return std::visit([&](const auto& op) { return op.kRules.work ? op.kRules.work(op, operands, result) : 0; }, kind);
}

Simpler simplify(const Kind& kind, const Simplification& site) {
  if (site.type.count() == 0 && !holds_alternative<Broadcast>(kind)) return site.b.zeros(site.type);
  return std::visit([&](const auto& op) { return op.kRules.simplify ? op.kRules.simplify(op, site) : Simpler(); },
                    kind);
}

bool is_differentiable_in(const Kind& kind, size_t operand) {
  const auto ask = [&](const auto& op) {
    return !op.kRules.is_differentiable_in || op.kRules.is_differentiable_in(op, operand);
  };
  return std::visit(ask, kind);
}

std::string obstacle(const Kind& kind, size_t operand) {
  return std::visit([&](const auto& op) { return op.kRules.obstacle ? op.kRules.obstacle(op, operand) : ""; }, kind);
}

bool can_evaluate(const Kind& kind) {
  return std::visit([](const auto& op) { return op.kRules.evaluate != kNoRule; }, kind);
}

bool can_batch(const Kind& kind) {
  return std::visit([](const auto& op) { return op.kRules.batch != kNoRule; }, kind);
}

bool can_expand(const Kind& kind) {
  return std::visit([](const auto& op) { return op.kRules.expand != kNoRule; }, kind);
}

Tensor evaluate(const Kind& kind, const Evaluation& site) {
  return apply_rule<Tensor>(kind, "its value", [](const auto& rules) { return rules.evaluate; }, site);
}

Operands lower(const Kind& kind, Lowering& site) {
  return apply_rule<Operands>(kind, "StableHLO", [](const auto& rules) { return rules.lower; }, site);
}

ValueId batch(const Kind& kind, const Batching& site) {
  return apply_rule<ValueId>(kind, "many lanes", [](const auto& rules) { return rules.batch; }, site);
}

Tangent tangent(const Kind& kind, const Linearization& site) {
  return apply_rule<Tangent>(kind, "its tangent", [](const auto& rules) { return rules.tangent; }, site);
}

ValueId transpose(const Kind& kind, Transposition& site) {
  return apply_rule<ValueId>(kind, "its transpose", [](const auto& rules) { return rules.transpose; }, site);
}

ValueId expand(const Kind& kind, Builder& b, const Values& operands) {
  return apply_rule<ValueId>(kind, "its expansion", [](const auto& rules) { return rules.expand; }, b, operands);
}

}  // namespace offload::ir
