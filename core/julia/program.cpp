#include "core/julia/program.h"

#include <algorithm>
#include <future>
#include <thread>
#include <unordered_set>

#include "core/analysis/scalar_loops.h"
#include "core/analysis/work.h"
#include "core/backend/float64.h"
#include "core/eval/evaluate.h"
#include "core/ir/text.h"
#include "core/jit/compiler.h"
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

// The ways in which the outcome may be to give up.
void note_giving_up(Host& host, const signature::Recipe& recipe, signature::Signature& signature) {
  const eval::Known& known = host.known();
  if (recipe.kind == signature::Recipe::Kind::kConstant && type_of(recipe.object) == known.gave_up) {
    signature.gives_up = known.gave_up;
    (host.is_identical(recipe.object, known.outgrown) ? signature.may_outgrow : signature.may_lack_code) = true;
  }
  for (const signature::Recipe& part : recipe.parts) note_giving_up(host, part, signature);
}

void add_references(const signature::Recipe& recipe, Objects& objects) {
  objects.push_back(recipe.object);
  for (const signature::Recipe& part : recipe.parts) add_references(part, objects);
}

void add_references(const std::vector<signature::Mutable>& mutables, Objects& objects) {
  for (const signature::Mutable& object : mutables) {
    objects.push_back(object.type);
    for (const auto& [position, recipe] : object.slots) add_references(recipe, objects);
    add_references(object.home, objects);
  }
}

void refuse_long_scalar_loop(const ir::Graph& arrays, const eval::Evaluation& evaluation,
                             const backend::Device& device) {
  for (const ir::Op* loop : analysis::long_scalar_loops(arrays)) {
    const auto stack = evaluation.first_loops.find(loop->place);
    if (stack == evaluation.first_loops.end()) continue;
    throw eval::Refusal{
        "a long sequential loop of scalar code for " + device.name() + ", where it would be slow",
        "Make its iterations independent, or mark a sum of floats with `@simd`. `Offload.compile` keeps "
        "the loop on the device as it is.",
        stack->second,
        {}};
  }
}

}  // namespace

Program::Program(Roots& roots, Host& host, std::span<const Object> call, const backend::Device* device,
                 backend::Options options, eval::Budget& budget, eval::Request request)
    : device_(device) {
  Progress progress(start_);
  eval::Evaluation evaluation = eval::evaluate(host, call, budget, request);
  driver::Residents residents = find_residents(roots, evaluation.signature.inputs, call);
  if (!device_) device_ = driver::common_device(evaluation.signature, residents);
  if (!device_) device_ = &device_named(handle(jl_nothing));
  const bool has_float64 = !backend::imitates_float64(device_->platform().kind());
  if (!has_float64 && evaluation.has_asked_for_float64) {
    request.has_float64 = false;
    evaluation = eval::evaluate(host, call, budget, request);
    residents = find_residents(roots, evaluation.signature.inputs, call);
  }
  if (!evaluation.signature.effects.empty() && !device_->is_one_cpu()) {
    const bool prints = evaluation.signature.effects[0].kind == signature::Effect::Kind::kText;
    throw eval::Refusal{(prints ? "printing on " : "a call back to Julia, as for the clock, on ") + device_->name(),
                        prints ? "Return the values, and print them outside the compiled function."
                               : "Do it outside the compiled function, or use `@offload`, which leaves it to Julia.",
                        evaluation.first_effect,
                        {}};
  }
  {
    const CollectorFree scope;
    structured_ = {transforms::simplify_structure(std::move(evaluation.graph)), std::move(evaluation.signature)};
  }
  if (structured_.graph.has<ir::Collective>()) {
    if (!device_->is_one_cpu()) {
      throw eval::Refusal{
          "communication among hosts on " + device_->name(),
          "Shard the arrays over a Mesh of all hosts' devices, or communicate outside the compiled function.",
          evaluation.first_calls[std::string(ir::Collective::kName)],
          {}};
    }
    structured_.signature.conversation = jit::fingerprint(ir::print(structured_.graph));
  }
  if (!budget.pay_for_code(structured_.graph.op_count(), analysis::estimate_work(structured_.graph)))
    throw eval::over_budget({});
  std::optional<driver::Computation> portable;
  if (device_->is_one_cpu() && options.kernels) {
    options.definitions = find_definitions(roots, host, structured_.graph);
  } else if (structured_.graph.has<ir::Routine>()) {
    try {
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
  // Only `@offload` has an allowance, and Julia to leave such a loop to.
  if (budget.has_allowance() && device_->platform().kind() != "cpu")
    refuse_long_scalar_loop(translation_.arrays.graph, evaluation, *device_);
  note_giving_up(host, signature().outcome, translation_.arrays.signature);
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
