#include "core/julia/run.h"

#include <algorithm>
#include <future>
#include <stdexcept>

#include "core/julia/exports.h"
#include "core/kernels/collective/collective.h"
#include "core/kernels/record/record.h"

namespace offload::julia {
namespace {

using Timing = kernels::Log::Timing;

void run_collector_free(const std::function<void()>& start) {
  const CollectorFree scope;
  start();
}

// A run that lacks some code is made again by another program, and must not have printed by then.
std::vector<Timing> timings_of(const signature::Signature& signature, Purpose purpose) {
  const Timing usual = purpose == Purpose::kTrial ? Timing::kNever
                       : signature.may_lack_code  ? Timing::kAfterwards
                                                  : Timing::kAtOnce;
  std::vector<Timing> timings(signature.effects.size());
  std::ranges::transform(signature.effects, timings.begin(), [&](const signature::Effect& effect) {
    using enum signature::Effect::Kind;
    return effect.kind == kQuestion ? Timing::kAtOnce : effect.kind == kClock ? Timing::kNever : usual;
  });
  return timings;
}

// Makes the calls that a run records.
class Effects {
 public:
  Effects(Roots& roots, const signature::Signature& signature, const std::vector<Bound>& inputs, Purpose purpose,
          int64_t& printed)
      : roots_(roots),
        signature_(signature),
        inputs_(inputs),
        purpose_(purpose),
        printed_(printed),
        timings_(timings_of(signature, purpose)),
        log_(jl_unbox_int64(raw(inputs[signature.token].object)), timings_) {}

  // Julia's own thread has to be free to print, so another one waits for the program.
  void during(const std::function<void()>& start) {
    if (std::ranges::count(timings_, Timing::kAtOnce) == 0) return run_collector_free(start);
    std::future<void> run = std::async(std::launch::async, [&] {
      const std::unique_ptr<kernels::Log, decltype([](kernels::Log* log) { log->close(); })> closer(&log_);
      start();
    });
    try {
      while (const std::optional<kernels::Record> record = next()) log_.answer(serve(*record));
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
    for (const kernels::Record& record : log_.take_kept()) serve(record);
    if (failure_) throw Thrown{failure_};
  }

 private:
  std::optional<kernels::Record> next() {
    const CollectorFree scope;
    return log_.next();
  }

  // The answer, or nothing once a call has failed.
  std::optional<std::string> serve(const kernels::Record& record) {
    if (++served_ <= printed_) return "";
    printed_ = served_;
    try {
      if (!failure_) return replay(roots_, signature_, inputs_, record, purpose_);
    } catch (const Thrown& thrown) {
      failure_ = thrown.exception;
    }
    return std::nullopt;
  }

  Roots& roots_;
  const signature::Signature& signature_;
  const std::vector<Bound>& inputs_;
  Purpose purpose_;
  int64_t& printed_;
  int64_t served_ = 0;
  std::vector<Timing> timings_;
  kernels::Log log_;
  Object failure_ = nullptr;
};

Object run_bound(Roots& roots, const Runnable& program, const std::vector<Bound>& inputs, Purpose purpose,
                 int64_t& printed) {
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
  if (!signature.effects.empty()) effects.emplace(roots, signature, inputs, purpose, printed);
  auto [results, gave_up] = launch(program, inputs, purpose, [&](const std::function<void()>& start) {
    effects ? effects->during(start) : run_collector_free(start);
  });
  if (gave_up) return gave_up;
  const Object result = rebuild(roots, signature, inputs, std::move(results), purpose, [&] {
    if (effects) effects->finish();
  });
  return roots.list(Objects{result, boolean(std::ranges::any_of(inputs, &Bound::is_resident))});
}

}  // namespace

Object run(Roots& roots, const Runnable& program, Caller& caller, Purpose purpose, int64_t& printed) {
  try {
    return run_bound(roots, program, caller.bind(), purpose, printed);
  } catch (const Mismatch& mismatch) {
    return exception_for(roots, program.signature, mismatch);
  }
}

}  // namespace offload::julia
