#include "core/backend/queue.h"

#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <utility>

namespace offload::backend {
namespace {

// One to run, and one that is ready when it ends.
constexpr size_t kMostRuns = 2;

struct Run {
  runtime::Completion completion;
  std::shared_ptr<const void> needs;
};

struct Queue {
  std::mutex mutex;
  std::deque<std::shared_ptr<const Run>> runs;
  std::exception_ptr failure;
};

Queue& queue() {
  static auto* const instance = new Queue;
  return *instance;
}

// A run stays in the queue while it is awaited, so that another thread waits for it too.
void drain_to(size_t left) {
  std::unique_lock lock(queue().mutex);
  for (size_t turns = queue().runs.size(); turns > left && !queue().runs.empty(); --turns) {
    const std::shared_ptr<const Run> oldest = queue().runs.front();
    std::exception_ptr failure;
    lock.unlock();
    try {
      oldest->completion.await();
    } catch (const runtime::Error&) {
      failure = std::current_exception();
    }
    lock.lock();
    if (std::erase(queue().runs, oldest) > 0 && !queue().failure) queue().failure = failure;
  }
}

}  // namespace

void make_room_in_queue() { drain_to(kMostRuns - 1); }

void add_to_queue(runtime::Completion completion, std::shared_ptr<const void> needs) {
  auto run = std::make_shared<const Run>(Run{std::move(completion), std::move(needs)});
  const std::scoped_lock lock(queue().mutex);
  queue().runs.push_back(std::move(run));
}

void wait_for_queue() { drain_to(0); }

void synchronize() {
  wait_for_queue();
  const std::scoped_lock lock(queue().mutex);
  if (queue().failure) std::rethrow_exception(std::exchange(queue().failure, nullptr));
}

}  // namespace offload::backend
