#include "core/julia/program.h"

#include <set>
#include <stdexcept>

#include "core/eval/evaluate.h"
#include "core/eval/heap/footprints.h"
#include "core/eval/prune.h"
#include "core/julia/launch.h"
#include "core/julia/placement.h"
#include "core/kernels/contract.h"
#include "core/transforms/pipeline.h"
#include "core/transforms/remove_dead_code.h"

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

// Without the single iteration that may follow a raised loop.
std::set<ir::Place> places_of_loops(const ir::Graph& graph) {
  std::set<ir::Place> places;
  for (const ir::Op& loop : ir::find_ops<ir::While>(graph, graph.main)) {
    if (loop.as<ir::While>()->most_iterations != 1) places.insert(loop.place);
  }
  return places;
}

bool has_constant_of(Object type, const eval::Recipe& recipe) {
  if (recipe.kind == eval::Recipe::Kind::kConstant) return type_of(recipe.object) == type;
  return std::ranges::any_of(recipe.parts, [&](const eval::Recipe& part) { return has_constant_of(type, part); });
}

void add_references(const eval::Recipe& recipe, Objects& objects) {
  objects.push_back(recipe.object);
  for (const eval::Recipe& part : recipe.parts) add_references(part, objects);
}

void add_references(const std::vector<eval::Mutable>& mutables, Objects& objects) {
  for (const eval::Mutable& object : mutables) {
    objects.push_back(object.type);
    for (const auto& [position, recipe] : object.slots) add_references(recipe, objects);
  }
}

static_assert(eval::kRecordTarget == kernels::kRecordTarget);

// What a run has recorded, which is let go of even if the run fails.
class Log {
 public:
  Log(const eval::Interface& interface, const std::vector<Bound>& inputs) {
    if (!interface.effects.empty()) token_ = jl_unbox_int64(raw(inputs[interface.token].object));
  }
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;
  ~Log() { take(); }

  std::vector<kernels::Record> take() const {
    return token_ ? kernels::take_records(*token_) : std::vector<kernels::Record>();
  }

 private:
  std::optional<int64_t> token_;
};

}  // namespace

Program::Program(Roots& roots, Host& host, std::span<const Object> call, const backend::Device* device,
                 const backend::Options& options)
    : options_(options), device_(device) {
  eval::Evaluation evaluation = eval::evaluate(host, call);
  interface_ = std::move(evaluation.interface);
  const Residents residents = find_residents(roots, interface_, call);
  if (!device_) device_ = common_device(interface_, residents);
  if (!device_) device_ = &device_named(handle(jl_nothing));
  const bool is_one_cpu = device_->platform().kind() == "cpu" && device_->chips().size() == 1;
  if (!interface_.effects.empty() && !is_one_cpu) {
    throw eval::Refusal{"printing on " + device_->name(),
                        "Return the values, and print them outside the compiled function.",
                        evaluation.first_effect,
                        {}};
  }

  const CollectorFree scope;
  for (const std::string& path : evaluation.specialized) notes_.push_back({"specialized", path});
  for (const ir::Op& map : ir::find_ops<ir::Map>(evaluation.graph, evaluation.graph.main)) {
    notes_.push_back({"map", "", map.place});
  }
  const std::set<ir::Place> written_loops = places_of_loops(evaluation.graph);
  graph_ = transforms::prepare(std::move(evaluation.graph));
  std::vector<bool> is_resident;
  for (const SharedArray& array : residents) is_resident.push_back(array != nullptr);
  eval::simplify_footprints(graph_, interface_, is_resident, /*may_patch=*/is_one_cpu);
  eval::prune_outcomes(graph_, interface_);
  if (has_constant_of(host.known().gave_up, interface_.outcome)) interface_.gives_up = host.known().gave_up;
  graph_ = transforms::remove_dead_code(std::move(graph_));
  drop_unused_parameters(graph_, interface_);
  const backend::Boundary boundary = plan_boundary(graph_, interface_, residents, *device_);
  const auto is_patched = [](const eval::Mutable& object) { return !object.footprint.patches.empty(); };
  module_ = std::ranges::any_of(interface_.mutables, is_patched)
                ? backend::lower(eval::without_patched_arrays(graph_, interface_), *device_, options_, boundary)
                : backend::lower(graph_, *device_, options_, boundary);
  const std::set<ir::Place> kept_loops = places_of_loops(graph_);
  for (const ir::Place& place : kept_loops) {
    notes_.push_back({std::ranges::count(module_.generated, place) > 0 ? "generated" : "loop", "", place});
  }
  for (const ir::Place& place : written_loops) {
    if (!kept_loops.contains(place)) notes_.push_back({"map", "", place});
  }
  for (const backend::KernelCall& kernel : module_.kernels) notes_.push_back({"kernel", kernel.target, kernel.place});
}

void Program::load() {
  const CollectorFree scope;
  executable_.emplace(*device_, module_);
  count(Counter::kCompilations);
}

Objects Program::references() const {
  Objects objects;
  for (const eval::Input& input : interface_.inputs) objects.insert(objects.end(), {input.root, input.expected});
  add_references(interface_.mutables, objects);
  add_references(interface_.outcome, objects);
  for (const eval::Effect& effect : interface_.effects) {
    add_references(effect.mutables, objects);
    add_references(effect.call, objects);
  }
  std::erase(objects, nullptr);
  return objects;
}

Object Program::run(Roots& roots, const std::vector<Bound>& inputs, Purpose purpose) const {
  device_->platform().client();  // throws if nothing can run
  for (const size_t input : resized_inputs(interface_)) {
    if (!inputs[input].is_resident || purpose == Purpose::kTrial) continue;
    throw std::invalid_argument(interface_.inputs[input].path + " is on the device, and cannot be resized there");
  }
  const Log log(interface_, inputs);
  std::optional<std::vector<backend::Array>> results = launch(executable(), interface_, inputs, purpose);
  return results ? rebuild(roots, interface_, inputs, *std::move(results), log.take(), purpose) : nullptr;
}

}  // namespace offload::julia
