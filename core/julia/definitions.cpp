#include "core/julia/definitions.h"

#include <algorithm>
#include <mutex>

#include "core/eval/evaluate.h"
#include "core/ir/rewriter.h"
#include "core/julia/exports.h"
#include "core/transforms/inline_routines.h"
#include "core/transforms/pipeline/forms.h"

namespace offload::julia {
namespace {

using Key = ir::Definitions::key_type;

ir::Graph evaluate_definition(Roots& roots, Host& host, Key key) {
  const auto [function, element] = key;
  const Object call =
      roots.call(callbacks().definition_call, {roots.string(name(function)), roots.integer(width(element))});
  eval::Budget unlimited;
  const eval::Evaluation evaluation = eval::evaluate(host, items(call), unlimited);
  const ir::Graph& graph = evaluation.graph;
  const signature::Signature& signature = evaluation.signature;
  // The signature has the arguments in their order, and the graph as it came to them.
  std::vector<size_t> inputs = signature.parameters;
  std::ranges::sort(inputs);
  if (signature.outcome.kind != signature::Recipe::Kind::kScalar || std::ssize(inputs) != info(function).arity) {
    throw ir::Error("Base's " + std::string(name(function)) + " is no function from numbers to a number");
  }
  ir::Builder b;
  const ir::Values parameters = b.inputs(graph.types(graph.main.parameters));
  ir::Values arguments;
  for (const size_t input : signature.parameters) {
    arguments.push_back(parameters[static_cast<size_t>(std::ranges::find(inputs, input) - inputs.begin())]);
  }
  const ir::ValueId result = ir::inline_graph(b, graph, arguments).at(signature.outcome.index);
  return transforms::simplify_structure(std::move(b).finish({result}));
}

// No lock is held while Julia runs, so two tasks may both evaluate one.
std::shared_ptr<const ir::Graph> definition(Roots& roots, Host& host, Key key) {
  static std::mutex mutex;
  static auto& known = *new ir::Definitions;
  std::unique_lock lock(mutex);
  if (known.contains(key)) return known.at(key);
  lock.unlock();
  auto graph = std::make_shared<const ir::Graph>(evaluate_definition(roots, host, key));
  lock.lock();
  return known.try_emplace(key, std::move(graph)).first->second;
}

void add_definitions(Roots& roots, Host& host, const ir::Graph& graph, ir::Definitions& found) {
  for (const Key& key : ir::elementary_functions(graph)) {
    if (!found.contains(key)) add_definitions(roots, host, *(found[key] = definition(roots, host, key)), found);
  }
}

}  // namespace

ir::Definitions find_definitions(Roots& roots, Host& host, const ir::Graph& graph) {
  ir::Definitions found;
  add_definitions(roots, host, graph, found);
  return found;
}

ir::Graph without_routines(Roots& roots, Host& host, const ir::Graph& graph, bool has_float64) {
  return transforms::inline_routines(graph, [&](const ir::Routine& routine, const ir::Types& operands) {
    Objects description = {roots.string(routine.name), roots.string(routine.letters), boolean(routine.is_complex),
                           boolean(has_float64)};
    for (const ir::Type& type : operands) {
      description.push_back(roots.list(
          Objects{roots.string(name(type.element)), roots.integer(type.size(0)), roots.integer(type.size(1))}));
    }
    const Object definition = roots.call(callbacks().routine_definition, description);
    try {
      return transforms::simplify_structure(eval::evaluate_routine(host, definition, operands, routine.results));
    } catch (eval::Refusal& refusal) {
      throw NoDefinition{routine.name, std::move(refusal)};
    }
  });
}

}  // namespace offload::julia
