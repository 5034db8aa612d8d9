// Parallel loops on a thread pool that belongs to someone else.
#pragma once

#include <cstddef>
#include <functional>

namespace offload::kernels {

class Workers {
 public:
  // Hands a job to the pool, which may run it at any later time, or at once.
  using Submit = std::function<void(std::function<void()>)>;

  // Runs one task, with subnormal numbers kept, and must not throw. No two tasks run at once with the same `worker`,
  // which is less than count().
  using Body = std::function<void(std::size_t task, std::size_t worker)>;

  // The calling thread alone.
  Workers() = default;

  // The calling thread and up to `count - 1` of the pool's.
  Workers(std::size_t count, Submit submit);

  [[nodiscard]] std::size_t count() const { return count_; }

  [[nodiscard]] Workers at_most(std::size_t count) const { return {count < count_ ? count : count_, submit_}; }

  // As many of these workers as it pays to wake for a job of this size.
  [[nodiscard]] Workers limited_to(double multiply_adds) const;

  // The same for a job that does little but move this many floats through memory.
  [[nodiscard]] Workers limited_to_stream(std::size_t floats) const;

  // Runs every task in [0, tasks) and returns when all are done. The caller takes tasks too, and waits only for ones
  // that another thread has begun, so a busy pool slows the loop down but cannot block it.
  void for_each(std::size_t tasks, const Body& body) const;

  // The same, but each worker starts on a run of tasks of its own. So in a series of loops over the same arrays, each
  // finds its part in its own cache.
  void for_each_in_runs(std::size_t tasks, const Body& body) const;

 private:
  void run(std::size_t tasks, std::size_t runs, const Body& body) const;

  std::size_t count_ = 1;
  Submit submit_;
};

}  // namespace offload::kernels
