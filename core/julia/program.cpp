#include "core/julia/program.h"

#include "core/eval/evaluate.h"
#include "core/julia/device.h"
#include "core/julia/rebuild.h"
#include "core/stablehlo/emit.h"

namespace offload::julia {
namespace {

// An input that nothing reads is still tested, but not sent.
void drop_unused_parameters(ir::Graph& graph, eval::Interface& interface) {
  const std::vector<int> uses = graph.count_uses();
  const ir::Values parameters = std::exchange(graph.main.parameters, {});
  const std::vector<size_t> inputs = std::exchange(interface.parameters, {});
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (uses[index(parameters[i])] == 0) continue;
    graph.main.parameters.push_back(parameters[i]);
    interface.parameters.push_back(inputs[i]);
  }
}

// XLA's older code generator compiles in half the time, and its newer one pays that back only on large arrays.
runtime::CompileOptions options_for(const ir::Graph& graph) {
  constexpr int64_t kSmallArray = 4096;
  for (size_t i = 0; i < graph.value_count(); ++i) {
    if (graph.type(static_cast<ir::ValueId>(i)).count() > kSmallArray) return {};
  }
  return {{{"xla_cpu_use_fusion_emitters", false}}};
}

void add_references(const eval::Recipe& recipe, Objects& objects) {
  objects.push_back(recipe.object);
  for (const eval::Recipe& part : recipe.parts) add_references(part, objects);
}

}  // namespace

Program::Program(Host& host, std::span<const Object> call, const passes::Options& options) {
  eval::Evaluation evaluation = eval::evaluate(host, call);
  const CollectorFree scope;
  interface_ = std::move(evaluation.interface);
  ir::Graph graph = passes::optimize(std::move(evaluation.graph), options);
  drop_unused_parameters(graph, interface_);
  for (const ir::Type& type : graph.types(graph.main.parameters)) parameters_.push_back(shape_of(type));
  stablehlo_ = stablehlo::emit(graph);
  options_ = options_for(graph);
}

void Program::load() {
  const CollectorFree scope;
  executable_ = client().compile(stablehlo_, parameters_, options_);
  count(Counter::kCompilations);
}

Objects Program::references() const {
  Objects objects;
  for (const eval::Input& input : interface_.inputs) objects.insert(objects.end(), {input.root, input.expected});
  for (const eval::Mutable& object : interface_.mutables) {
    objects.push_back(object.type);
    for (const auto& [position, recipe] : object.slots) add_references(recipe, objects);
  }
  add_references(interface_.outcome, objects);
  std::erase(objects, nullptr);
  return objects;
}

Object Program::run(Roots& roots, const std::vector<Bound>& inputs, bool updates_inputs) const {
  std::vector<const void*> addresses;
  for (const size_t input : interface_.parameters) {
    const bool is_scalar = interface_.inputs[input].check == eval::Input::Check::kType;
    addresses.push_back(is_scalar ? static_cast<void*>(inputs[input].object) : elements_of(inputs[input].object).data);
  }
  std::vector<runtime::Buffer> results;
  {
    const CollectorFree scope;
    std::vector<SharedBuffer> buffers;
    std::vector<const runtime::Buffer*> arguments;
    for (size_t i = 0; i < addresses.size(); ++i) {
      SharedBuffer buffer = inputs[interface_.parameters[i]].is_resident ? find_buffer(addresses[i]) : nullptr;
      if (!buffer) buffer = std::make_shared<runtime::Buffer>(to_device(addresses[i], parameters_[i], true));
      arguments.push_back(buffers.emplace_back(std::move(buffer)).get());
    }
    results = executable_->run(arguments);
    count(Counter::kExecutions);
  }
  return rebuild(roots, interface_, inputs, std::move(results), updates_inputs);
}

}  // namespace offload::julia
