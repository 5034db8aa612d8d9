#include "core/kernels/workers.h"

#include <array>
#include <atomic>
#include <new>

#include "test/core/kernels/support.h"

namespace offload::kernels {
namespace {

TEST(WorkersTest, RunsEachTaskOnceAndNeverTwoOnOneWorker) {
  TestPool pool;
  for (const std::size_t tasks : {0U, 1U, 3U, 1000U}) {
    std::vector<int> runs(tasks);
    std::array<std::atomic<bool>, 4> busy{};
    pool.workers(busy.size()).for_each(tasks, [&](std::size_t task, std::size_t worker) {
      EXPECT_FALSE(busy.at(worker).exchange(true));
      ++runs[task];
      std::this_thread::yield();
      busy[worker] = false;
    });
    EXPECT_EQ(runs, std::vector<int>(tasks, 1));
  }
}

TEST(WorkersTest, FinishesWhileThePoolIsBusy) {
  std::vector<std::function<void()>> queue;
  int runs = 0;
  Workers(4, [&](std::function<void()> job) { queue.push_back(std::move(job)); }).for_each(10, [&](auto, auto) {
    ++runs;
  });
  EXPECT_EQ(runs, 10);

  ASSERT_EQ(queue.size(), 3U);
  for (const auto& late_job : queue) {
    late_job();
  }
  EXPECT_EQ(runs, 10);
}

TEST(WorkersTest, FinishesIfThePoolRunsJobsAtOnceOrRefusesThem) {
  int runs = 0;
  Workers(4, [](const auto& job) { job(); }).for_each(10, [&](auto, auto) { ++runs; });
  Workers(4, [](const auto&) { throw std::bad_alloc(); }).for_each(10, [&](auto, auto) { ++runs; });
  EXPECT_EQ(runs, 20);
}

TEST(WorkersTest, SmallJobsStayOnTheCallingThread) {
  const Workers workers(8, {});
  EXPECT_EQ(workers.limited_to(1e3).count(), 1U);
  EXPECT_EQ(workers.limited_to(1e30).count(), 8U);
}

}  // namespace
}  // namespace offload::kernels
