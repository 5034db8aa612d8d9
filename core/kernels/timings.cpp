#include "core/kernels/timings.h"

#include <atomic>
#include <mutex>
#include <utility>

namespace offload::kernels {
namespace {

using Clock = std::chrono::steady_clock;

struct State {
  std::atomic<bool> is_on = false;
  std::mutex mutex;
  Timings timings;
  std::size_t running = 0;
  Clock::time_point began;
  Clock::time_point busy_since;
};

// Never destroyed, because XLA's threads may outlive this library's statics.
State& state() {
  static auto* const instance = new State;
  return *instance;
}

}  // namespace

void start_timing() {
  const std::scoped_lock lock(state().mutex);
  state().timings = {};
  state().timings.spans.reserve(Timings::kMostSpans);
  state().began = Clock::now();
  state().is_on = true;
}

Timings stop_timing() {
  const std::scoped_lock lock(state().mutex);
  state().is_on = false;
  return std::exchange(state().timings, {});
}

bool is_timing() { return state().is_on; }

Stopwatch::Stopwatch(std::string_view target, const Call& call) {
  if (!state().is_on) return;
  start({target, call.result().dimensions, call.operands.size() > 1 ? call.operands[1].dimensions : Dimensions{}});
}

void Stopwatch::start(Timings::Kind kind) {
  kind_ = std::move(kind);
  const std::scoped_lock lock(state().mutex);
  state().timings.totals.try_emplace(*kind_);  // The destructor must not allocate.
  start_ = Clock::now();
  if (state().running++ == 0) state().busy_since = start_;
}

Stopwatch::~Stopwatch() {
  if (!kind_) return;
  const Clock::time_point end = Clock::now();
  const std::scoped_lock lock(state().mutex);
  Timings& timings = state().timings;
  if (--state().running == 0) timings.busy += end - state().busy_since;
  if (const auto found = timings.totals.find(*kind_); found != timings.totals.end()) {
    ++found->second.calls;
    found->second.time += end - start_;
    if (timings.spans.size() < timings.spans.capacity())
      timings.spans.push_back({&found->first, start_ - state().began, end - start_});
  }
}

}  // namespace offload::kernels
