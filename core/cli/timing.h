#pragma once

#include <algorithm>
#include <chrono>
#include <vector>

#include "core/backend/queue.h"
#include "core/saved/runner.h"

namespace offload::cli {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

// In seconds.
struct Timing {
  double least = 0;
  double median = 0;
  double most = 0;
};

// Of a runner that keeps all its inputs: from the start of a run until the device has finished it.
inline Timing time_runs(const saved::Runner& runner, size_t runs) {
  std::vector<double> seconds;
  for (size_t i = 0; i < runs; ++i) {
    const Stopwatch watch;
    const saved::Results results = runner.run();
    backend::synchronize();
    seconds.push_back(watch.seconds());
  }
  std::ranges::sort(seconds);
  return {seconds.front(), (seconds[(runs - 1) / 2] + seconds[runs / 2]) / 2, seconds.back()};
}

}  // namespace offload::cli
