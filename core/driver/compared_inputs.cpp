#include "core/driver/compared_inputs.h"

#include <unordered_map>
#include <unordered_set>
#include <utility>

namespace offload::driver {
namespace {

using namespace ir;
using namespace signature;

// The results that hold the numbers in a recipe, but not those in an exception.
void find_results(const Recipe& recipe, std::vector<size_t>& results) {
  if (recipe.kind == Recipe::Kind::kScalar) results.push_back(recipe.index);
  if (recipe.kind == Recipe::Kind::kThrow) return;
  for (const Recipe& part : recipe.parts) find_results(part, results);
}

ir::Values float_results(const Graph& graph, const Signature& signature) {
  std::vector<size_t> results;
  find_results(signature.outcome, results);
  for (const Mutable& object : signature.mutables) {
    for (const auto& [position, recipe] : object.slots) find_results(recipe, results);
    for (const Mutable::Data& data : object.data) results.push_back(data.result);
  }
  ir::Values floats;
  for (const size_t result : results) {
    if (is_float(graph.type(graph.main.yields[result]).element)) floats.push_back(graph.main.yields[result]);
  }
  return floats;
}

// What the values depend on, with or without what comes before a Bool.
std::unordered_set<ValueId> find_causes(const Graph& graph, ir::Values pending, bool passes_bools) {
  // Each state of a loop also depends on the flag that ends it.
  std::unordered_map<ValueId, ir::Values> states;
  for (const Op& loop : find_ops<While>(graph, graph.main)) {
    for (size_t i = 0; i < loop.results.size(); ++i) {
      states[loop.results[i]] = {loop.body.parameters[i]};
      states[loop.body.parameters[i]] = {loop.operands[i], loop.body.yields[i], loop.body.parameters[0]};
    }
  }
  std::unordered_set<ValueId> causes;
  while (!pending.empty()) {
    const ValueId value = pending.back();
    pending.pop_back();
    if ((!passes_bools && graph.type(value).element == Element::kI1) || !causes.insert(value).second) continue;
    if (const auto state = states.find(value); state != states.end()) {
      pending = concat(std::move(pending), state->second);
    } else if (const Op* op = graph.definition(value)) {
      pending = concat(std::move(pending), op->operands);
    }
  }
  return causes;
}

}  // namespace

std::vector<size_t> compared_inputs(const Graph& graph, const Signature& signature) {
  const ir::Values results = float_results(graph, signature);
  const auto all = find_causes(graph, results, true);
  const auto direct = find_causes(graph, results, false);
  std::vector<size_t> inputs;
  for (size_t i = 0; i < graph.main.parameters.size(); ++i) {
    const ValueId parameter = graph.main.parameters[i];
    if (is_float(graph.type(parameter).element) && all.contains(parameter) && !direct.contains(parameter)) {
      inputs.push_back(signature.parameters[i]);
    }
  }
  return inputs;
}

}  // namespace offload::driver
