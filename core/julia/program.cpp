#include "core/julia/program.h"

#include <algorithm>
#include <future>
#include <thread>
#include <unordered_set>

#include "core/analysis/work.h"
#include "core/backend/float64.h"
#include "core/eval/evaluate.h"
#include "core/julia/caller.h"
#include "core/julia/definitions.h"
#include "core/julia/device.h"
#include "core/julia/shutdown.h"
#include "core/transforms/pipeline/forms.h"

namespace offload::julia {
namespace {

constexpr std::chrono::milliseconds kBetweenPolls(20);

driver::Residents find_residents(Roots& roots, const std::vector<signature::Input>& inputs,
                                 std::span<const Object> call) {
  Caller caller(roots, inputs, call);
  driver::Residents residents;
  for (const Bound& found : signature::find(inputs, caller)) {
    const bool is_storage = found.object && inputs[residents.size()].check == signature::Input::Check::kStorage;
    residents.push_back(is_storage ? find_array(elements_of(found.object).data) : nullptr);
  }
  return residents;
}

bool has_constant_of(Object type, const signature::Recipe& recipe) {
  if (recipe.kind == signature::Recipe::Kind::kConstant) return type_of(recipe.object) == type;
  return std::ranges::any_of(recipe.parts, [&](const signature::Recipe& part) { return has_constant_of(type, part); });
}

void add_references(const signature::Recipe& recipe, Objects& objects) {
  objects.push_back(recipe.object);
  for (const signature::Recipe& part : recipe.parts) add_references(part, objects);
}

void add_references(const std::vector<signature::Mutable>& mutables, Objects& objects) {
  for (const signature::Mutable& object : mutables) {
    objects.push_back(object.type);
    for (const auto& [position, recipe] : object.slots) add_references(recipe, objects);
  }
}

}  // namespace

Program::Program(Roots& roots, Host& host, std::span<const Object> call, const backend::Device* device,
                 backend::Options options, eval::Budget& budget, const signature::Varying& varying)
    : device_(device) {
  Progress progress(start_);
  eval::Evaluation evaluation = eval::evaluate(host, call, budget, varying);
  driver::Residents residents = find_residents(roots, evaluation.signature.inputs, call);
  if (!device_) device_ = driver::common_device(evaluation.signature, residents);
  if (!device_) device_ = &device_named(handle(jl_nothing));
  if (!evaluation.signature.effects.empty() && !device_->is_one_cpu()) {
    throw eval::Refusal{"printing on " + device_->name(),
                        "Return the values, and print them outside the compiled function.",
                        evaluation.first_effect,
                        {}};
  }
  {
    const CollectorFree scope;
    structured_ = {transforms::simplify_structure(std::move(evaluation.graph)), std::move(evaluation.signature)};
  }
  if (!budget.pay_for_code(structured_.graph.op_count(), analysis::estimate_work(structured_.graph)))
    throw eval::over_budget({});
  std::optional<driver::Computation> portable;
  if (device_->is_one_cpu() && options.kernels) {
    options.definitions = find_definitions(roots, host, structured_.graph);
  } else if (structured_.graph.has<ir::Routine>()) {
    try {
      const bool has_float64 = !backend::imitates_float64(device_->platform().kind());
      portable = {without_routines(roots, host, structured_.graph, has_float64), structured_.signature};
    } catch (NoDefinition& missing) {
      missing.refusal.stack = evaluation.first_calls[missing.routine];
      throw std::move(missing.refusal);
    }
  }
  {
    const CollectorFree scope;
    translation_ = driver::translate(portable ? *portable : structured_, *device_, options, std::move(residents));
  }
  const Object gave_up = host.known().gave_up;
  if (has_constant_of(gave_up, signature().outcome)) translation_.arrays.signature.gives_up = gave_up;
}

void Program::load() {
  Progress progress(start_);
  const CollectorFree scope;
  const Activity activity("machine code");
  std::packaged_task compile(
      [&device = *device_, module = translation_.module] { return backend::Executable(device, module); });
  std::future<backend::Executable> compiled = compile.get_future();
  std::thread([visit = std::make_unique<Visit>(), task = std::move(compile)]() mutable { task(); }).detach();
  while (compiled.wait_for(kBetweenPolls) != std::future_status::ready) Activity::poll();
  executable_.emplace(compiled.get());
  count(Counter::kCompilations);
}

Objects Program::references() const {
  Objects objects;
  for (const signature::Input& input : structured_.signature.inputs)
    objects.insert(objects.end(), {input.root, input.scope, input.expected});
  add_references(structured_.signature.mutables, objects);
  add_references(structured_.signature.outcome, objects);
  for (const signature::Effect& effect : structured_.signature.effects) {
    add_references(effect.mutables, objects);
    add_references(effect.call, objects);
  }
  std::unordered_set<Object> sources;
  for (const signature::Trace& trace : structured_.signature.traces) {
    for (const signature::CallFrame& frame : trace) {
      if (sources.insert(frame.source).second) objects.insert(objects.end(), {frame.method, frame.source});
    }
  }
  std::erase(objects, nullptr);
  return objects;
}

}  // namespace offload::julia
