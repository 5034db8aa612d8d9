#include "core/julia/shutdown.h"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <system_error>
#include <thread>

#include "core/backend/queue.h"
#include "core/julia/exports.h"

namespace offload::julia {
namespace {

using namespace std::chrono_literals;

// How long an exit waits for the calls that are under way. Neither XLA's compiler nor a program can be interrupted.
constexpr auto kPatience = 500ms;

enum class Phase : uint8_t { kRunning, kExiting, kClosed };

std::atomic<Phase> phase = Phase::kRunning;
std::atomic<int> visitors = 0;

bool wait_until(std::chrono::steady_clock::time_point deadline, const auto& is_done) {
  while (!is_done() && std::chrono::steady_clock::now() < deadline) std::this_thread::sleep_for(200us);
  return is_done();
}

// A run whose results stay on the device outlasts its call, and PJRT has no wait with a limit.
bool drain_queue(std::chrono::steady_clock::time_point deadline) {
  static std::atomic<bool> is_drained = false;
  try {
    std::thread([] { backend::wait_for_queue(), is_drained = true; }).detach();
  } catch (const std::system_error&) {
    return false;
  }
  return wait_until(deadline, [] { return is_drained.load(); });
}

// Runs in `exit`, before the destructors of static objects. If those cannot run safely, the process ends without them.
void close_core(int status, void* /*unused*/) {
  phase = Phase::kClosed;
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  if (wait_until(deadline, [] { return visitors == 0; }) && drain_queue(deadline)) return;
  static_cast<void>(std::fflush(nullptr));
  _exit(status);
}

}  // namespace

Visit::Visit() {
  ++visitors;
  if (phase != Phase::kClosed) return;
  --visitors;
  const CollectorFree scope;
  while (true) pause();
}

Visit::~Visit() { --visitors; }

bool is_exiting() { return phase != Phase::kRunning; }

// For one of Julia's exit hooks. Later hooks may still use the core.
OFFLOAD_EXPORT void offload_julia_begin_exit() { phase = Phase::kExiting; }

// For a finalizer that runs after all the hooks. The handlers of `exit` run in reverse order, so this one has to be
// added after every static object that a thread constructs meanwhile.
OFFLOAD_EXPORT void offload_julia_finish_exit() { on_exit(close_core, nullptr); }

}  // namespace offload::julia
