// Where the time of kernels and of generated code goes. Thread-safe, and for the whole process: XLA does not tell a
// call whose run it is in.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "core/kernels/descriptor/call.h"

namespace offload::kernels {

struct Timings {
  using Seconds = std::chrono::duration<double>;
  struct Kind {
    std::string_view target;
    Dimensions result;
    Dimensions weights;                               // the second operand, if there is one
    std::pair<std::int64_t, std::int64_t> site = {};  // of generated code, which has no sizes

    auto operator<=>(const Kind&) const = default;
  };
  struct Total {
    std::size_t calls = 0;
    Seconds time{};
  };

  struct Span {
    const Kind* kind = nullptr;  // a key of `totals`
    Seconds start{};             // since timing began
    Seconds time{};
  };
  static constexpr std::size_t kMostSpans = 100'000;

  std::map<Kind, Total> totals;
  std::vector<Span> spans;  // the first ones to end
  Seconds busy{};           // while any kernel ran, which is less than their sum if some ran side by side
};

void start_timing();
Timings stop_timing();
bool is_timing();

// Times a call for as long as it lives, if timing has been started.
class Stopwatch {
 public:
  Stopwatch(std::string_view target, const Call& call);
  explicit Stopwatch(Timings::Kind kind) { start(std::move(kind)); }
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch(Stopwatch&&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;
  Stopwatch& operator=(Stopwatch&&) = delete;
  ~Stopwatch();

 private:
  void start(Timings::Kind kind);

  std::optional<Timings::Kind> kind_;
  std::chrono::steady_clock::time_point start_;
};

}  // namespace offload::kernels
