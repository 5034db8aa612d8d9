// Waiting without going to sleep. Waking a thread takes as long as a small kernel runs, and a network has hundreds.
#pragma once

#include <chrono>
#include <cstddef>
#include <deque>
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

// Threads that are borrowed from a pool to help with loops. One that has finished a job stands by for another. Since
// the pool's own work waits meanwhile, only so many are borrowed at once. It must outlive them. Thread-safe.
class Standby {
 public:
  using Job = std::function<void()>;

  explicit Standby(size_t most_threads, std::chrono::microseconds patience = kPatience)
      : most_threads_(most_threads), patience_(patience) {}

  // Gives `job` to a thread that stands by, or else to a further one, by way of `borrow`. If there can be none, it
  // waits for the next that is free. Once more jobs wait than there are threads, the oldest is dropped.
  void submit(Job job, const std::function<void(Job)>& borrow);

 private:
  struct Post;

  void serve(Job job) noexcept;
  Job await_job() noexcept;

  size_t most_threads_;
  std::chrono::microseconds patience_;
  std::mutex mutex_;
  size_t threads_ = 0;
  Post* first_ = nullptr;  // of a list through the stacks of the waiting threads
  std::deque<Job> backlog_;
};

}  // namespace offload::kernels
