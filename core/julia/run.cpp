#include "core/julia/run.h"

#include <algorithm>
#include <future>
#include <stdexcept>

#include "core/julia/exports.h"
#include "core/kernels/collective/collective.h"
#include "core/kernels/record/record.h"

namespace offload::julia {
namespace {

using Results = std::optional<std::vector<backend::Array>>;
using Timing = kernels::Log::Timing;

void run_collector_free(const std::function<void()>& start) {
  const CollectorFree scope;
  start();
}

// Makes the calls that a run records.
class Effects {
 public:
  Effects(Roots& roots, const signature::Signature& signature, const std::vector<Bound>& inputs, Purpose purpose)
      : roots_(roots),
        signature_(signature),
        inputs_(inputs),
        purpose_(purpose),
        // A run that may give up is made again, and must not have printed by then.
        timing_(purpose == Purpose::kTrial ? Timing::kNever
                : signature.gives_up       ? Timing::kAfterwards
                                           : Timing::kAtOnce),
        log_(jl_unbox_int64(raw(inputs[signature.token].object)), timing_) {}

  // Julia's own thread has to be free to print, so another one waits for the program.
  void during(const std::function<void()>& start) {
    if (timing_ != Timing::kAtOnce) return run_collector_free(start);
    std::future<void> run = std::async(std::launch::async, [&] {
      const std::unique_ptr<kernels::Log, decltype([](kernels::Log* log) { log->close(); })> closer(&log_);
      start();
    });
    try {
      serve();
    } catch (...) {
      log_.close();
      throw;
    }
    const CollectorFree scope;
    run.get();
  }

  // Throws what the first call that failed has thrown.
  void finish() {
    log_.close();
    serve();
    if (failure_) throw Thrown{failure_};
  }

 private:
  std::optional<kernels::Record> next() {
    const CollectorFree scope;
    return log_.next();
  }

  void serve() {
    while (const std::optional<kernels::Record> record = next()) {
      try {
        if (!failure_) replay(roots_, signature_, inputs_, *record, purpose_);
      } catch (const Thrown& thrown) {
        failure_ = thrown.exception;
      }
      log_.answer(failure_ == nullptr);
    }
  }

  Roots& roots_;
  const signature::Signature& signature_;
  const std::vector<Bound>& inputs_;
  Purpose purpose_;
  Timing timing_;
  kernels::Log log_;
  Object failure_ = nullptr;
};

Object run_bound(Roots& roots, const Runnable& program, const std::vector<Bound>& inputs, Purpose purpose) {
  const signature::Signature& signature = program.signature;
  program.executable.device().platform().client();  // throws if nothing can run
  for (const size_t input : resized_inputs(signature)) {
    if (!inputs[input].is_resident || purpose == Purpose::kTrial) continue;
    throw std::invalid_argument(signature.inputs[input].path + " is on the device, and cannot be resized there");
  }
  // Each host splits a function into sections in its own way.
  std::optional<kernels::Conversation> conversation;
  if (signature.conversation != 0)
    conversation.emplace(purpose == Purpose::kSection ? 0 : signature.conversation, purpose == Purpose::kTrial);
  std::optional<Effects> effects;
  if (!signature.effects.empty()) effects.emplace(roots, signature, inputs, purpose);
  Results results = launch(program, inputs, purpose, [&](const std::function<void()>& start) {
    effects ? effects->during(start) : run_collector_free(start);
  });
  if (!results) return nothing();
  const Object result = rebuild(roots, signature, inputs, *std::move(results), purpose, [&] {
    if (effects) effects->finish();
  });
  return roots.list(Objects{result, boolean(std::ranges::any_of(inputs, &Bound::is_resident))});
}

}  // namespace

Object run(Roots& roots, const Runnable& program, Caller& caller, Purpose purpose) {
  try {
    return run_bound(roots, program, caller.bind(), purpose);
  } catch (const Mismatch& mismatch) {
    return exception_for(roots, program.signature, mismatch);
  }
}

}  // namespace offload::julia
