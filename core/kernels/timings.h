// Where the kernels' time goes. Thread-safe, and for the whole process: XLA does not tell a call whose run it is in.
#pragma once

#include <chrono>
#include <cstddef>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "core/kernels/descriptor/call.h"

namespace offload::kernels {

struct Timings {
  using Seconds = std::chrono::duration<double>;
  struct Kind {
    std::string_view target;
    Dimensions result;
    Dimensions weights;  // the second operand, if there is one

    auto operator<=>(const Kind&) const = default;
  };
  struct Total {
    std::size_t calls = 0;
    Seconds time{};
  };

  std::map<Kind, Total> totals;
  Seconds busy{};  // while any kernel ran, which is less than their sum if some ran side by side
};

void start_timing();
Timings stop_timing();

// Times a call for as long as it lives, if timing has been started.
class Stopwatch {
 public:
  Stopwatch(std::string_view target, const Call& call);
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch(Stopwatch&&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;
  Stopwatch& operator=(Stopwatch&&) = delete;
  ~Stopwatch();

 private:
  std::optional<Timings::Kind> kind_;
  std::chrono::steady_clock::time_point start_;
};

}  // namespace offload::kernels
