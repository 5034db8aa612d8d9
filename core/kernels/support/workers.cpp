#include "core/kernels/support/workers.h"

#include <algorithm>
#include <atomic>
#include <memory>
#include <new>
#include <utility>
#include <vector>

#include "core/kernels/support/machine.h"
#include "core/kernels/support/standby.h"
#include "core/kernels/support/subnormals.h"

namespace offload::kernels {
namespace {

// About ten microseconds of work, which is what it costs the caller to wake a thread.
constexpr double kMultiplyAddsPerWorker = 1 << 18;

// What a core can compute while one float comes from main memory.
constexpr double kMultiplyAddsPerFloat = 16;

// Shared with the pool's jobs, which may start long after the loop has ended. They then find no task left, and so
// never touch `body_`, which lives only as long as the loop.
class Loop {
 public:
  Loop(std::size_t tasks, std::size_t runs, const Workers::Body& body) : tasks_(tasks), body_(&body), taken_(runs) {}

  void work(std::size_t worker) noexcept {
    const KeepSubnormals scope;
    const std::size_t runs = taken_.size();
    std::size_t done = 0;
    for (std::size_t i = 0; i < runs; ++i) {
      const std::size_t run = (worker + i) % runs;
      const std::size_t first = tasks_ * run / runs;
      const std::size_t end = tasks_ * (run + 1) / runs;
      for (std::size_t task = first + taken_[run].count++; task < end; task = first + taken_[run].count++, ++done) {
        (*body_)(task, worker);
      }
    }
    if (done > 0 && finished_.fetch_add(done) + done == tasks_) finished_.notify_one();
  }

  void wait() const {
    poll_for(kPatience, [&] { return finished_ == tasks_; });
    for (std::size_t seen = finished_; seen < tasks_; seen = finished_) {
      finished_.wait(seen);
    }
  }

 private:
  struct alignas(kCacheLineBytes) Counter {
    std::atomic<std::size_t> count = 0;
  };

  std::size_t tasks_;
  const Workers::Body* body_;
  std::vector<Counter> taken_;  // by run
  std::atomic<std::size_t> finished_ = 0;
};

}  // namespace

Workers::Workers(std::size_t count, Submit submit)
    : count_(std::max<std::size_t>(count, 1)), submit_(std::move(submit)) {}

Workers Workers::limited_to(double multiply_adds) const {
  const double worthwhile = std::min(multiply_adds / kMultiplyAddsPerWorker, static_cast<double>(count_));
  return {static_cast<std::size_t>(worthwhile), submit_};
}

Workers Workers::limited_to_stream(std::size_t floats) const {
  return limited_to(static_cast<double>(floats) * kMultiplyAddsPerFloat);
}

void Workers::for_each(std::size_t tasks, const Body& body) const { run(tasks, 1, body); }

void Workers::for_each_in_runs(std::size_t tasks, const Body& body) const { run(tasks, count_, body); }

void Workers::run(std::size_t tasks, std::size_t runs, const Body& body) const {
  const auto loop = std::make_shared<Loop>(tasks, runs, body);
  for (std::size_t worker = 1; worker < std::min(count_, tasks); ++worker) {
    try {
      submit_([loop, worker] { loop->work(worker); });
    } catch (const std::bad_alloc&) {
      break;  // Unwinding would pull `body` from under the jobs already submitted, and they can finish without this
              // one.
    }
  }
  loop->work(0);
  loop->wait();
}

}  // namespace offload::kernels
