// A Julia user's wait for a compilation: it can be interrupted, and a long one is shown on a terminal.
#pragma once

#include <atomic>
#include <chrono>

#include "core/support/progress.h"

namespace offload::julia {

using Clock = std::chrono::steady_clock;

class Progress final : public Watcher {
 public:
  explicit Progress(Clock::time_point start);
  ~Progress() override;

  void poll(std::string_view activity) override;

  // The flag is set from Ctrl-C until Julia throws, which it does once the core has returned.
  static void watch(const std::atomic<int>& interrupt);

 private:
  Clock::time_point start_;
  Clock::time_point next_report_;
  bool is_interruptible_;
  bool is_shown_ = false;
};

}  // namespace offload::julia
