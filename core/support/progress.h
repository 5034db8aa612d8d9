// How a compilation lets its caller follow it, and stop it, in whatever stage it is.
#pragma once

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <utility>

namespace offload {

// Follows what its thread compiles, for as long as it lives.
class Watcher {
 public:
  Watcher() : outer_(std::exchange(innermost(), this)) {}
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;
  virtual ~Watcher() { innermost() = outer_; }

  // Called every few milliseconds. It may throw, which ends the compilation.
  virtual void poll(std::string_view activity) = 0;

  static Watcher*& innermost() {
    thread_local Watcher* watcher = nullptr;
    return watcher;
  }

 private:
  Watcher* outer_;
};

// Names what its thread is doing, for as long as it lives. With OFFLOAD_PRINT_TIMES set in the environment, one that
// takes long is reported to the standard error stream.
class Activity {
 public:
  explicit Activity(std::string_view name) {
    poll();
    outer_ = std::exchange(current(), name);
  }
  Activity(const Activity&) = delete;
  Activity& operator=(const Activity&) = delete;
  ~Activity() {
    const std::string_view name = std::exchange(current(), outer_);
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start_;
    if (seconds.count() >= kLeastPrintedSeconds && std::getenv("OFFLOAD_PRINT_TIMES"))
      std::fprintf(stderr, "%7.2f s  %.*s\n", seconds.count(), static_cast<int>(name.size()), name.data());
  }

  // Polls this thread's watcher, if it has one. Making ops does so by itself.
  static void poll() {
    if (Watcher* watcher = Watcher::innermost()) watcher->poll(current());
  }

 private:
  static constexpr double kLeastPrintedSeconds = 0.02;

  static std::string_view& current() {
    thread_local std::string_view name;
    return name;
  }

  std::string_view outer_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace offload
