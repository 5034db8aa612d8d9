// Waiting without going to sleep. Waking a thread takes as long as a small kernel runs, and a network has hundreds.
#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <thread>

namespace offload::kernels {

// Longer than most gaps between the parallel loops of a network.
inline constexpr std::chrono::microseconds kPatience{200};

// Whether `is_ready()` came true in that time. Meanwhile the core goes to any other thread that wants it.
bool poll_for(std::chrono::microseconds patience, const auto& is_ready) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!is_ready()) {
    if (std::chrono::steady_clock::now() >= deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

// The threads that have finished a job and stand by for another. It must outlive them. Thread-safe.
class Standby {
 public:
  using Job = std::function<void()>;

  explicit Standby(std::chrono::microseconds patience = kPatience) : patience_(patience) {}

  // Runs `job`, and then those that this thread is handed, until none comes in time.
  void serve(Job job) noexcept;

  // Moves `job` to one of the threads, if there is any.
  bool hand_over(Job& job);

 private:
  struct Post;

  Job await_job() noexcept;

  std::chrono::microseconds patience_;
  std::mutex mutex_;
  Post* first_ = nullptr;  // of a list through the stacks of the waiting threads
};

}  // namespace offload::kernels
