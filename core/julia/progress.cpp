#include "core/julia/progress.h"

#include <fmt/format.h>
#include <unistd.h>

#include <stdexcept>

#include "core/julia/api.h"

namespace offload::julia {
namespace {

using namespace std::chrono_literals;

constexpr auto kSilence = 2s;
constexpr auto kBetweenReports = 200ms;

std::atomic<const std::atomic<int>*> interrupted = nullptr;

void replace_line(std::string_view text) {
  const std::string line = fmt::format("\r{}\x1b[K", text);
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line.data(), line.size());
}

}  // namespace

// Julia gives Ctrl-C to its first thread.
Progress::Progress(Clock::time_point start)
    : start_(start), next_report_(start + kSilence), is_interruptible_(jl_threadid() == 0) {}

Progress::~Progress() {
  if (is_shown_) replace_line("");
}

void Progress::poll(std::string_view activity) {
  if (is_interruptible_ && *interrupted.load() != 0) throw std::runtime_error("it was interrupted");
  const Clock::time_point now = Clock::now();
  if (now < next_report_) return;
  next_report_ = now + kBetweenReports;
  is_shown_ = isatty(STDERR_FILENO) != 0;
  if (is_shown_) replace_line(fmt::format("Offload is compiling: {} s, {}", (now - start_) / 1s, activity));
}

void Progress::watch(const std::atomic<int>& interrupt) { interrupted = &interrupt; }

}  // namespace offload::julia
