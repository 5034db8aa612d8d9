#include "core/kernels/support/workers.h"

#include <array>
#include <atomic>
#include <new>

#include "core/kernels/support/standby.h"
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

TEST(StandbyTest, BorrowsOnlySoManyThreadsAndKeepsTheNewestJobs) {
  Standby standby(2, std::chrono::microseconds(0));
  std::vector<Standby::Job> borrowed;
  std::vector<int> runs;
  const auto submit = [&](int number) {
    standby.submit([&runs, number] { runs.push_back(number); },
                   [&](const Standby::Job& job) { borrowed.push_back(job); });
  };
  for (int number = 0; number < 9; ++number) submit(number);
  ASSERT_EQ(borrowed.size(), 2);
  for (const Standby::Job& serve : std::exchange(borrowed, {})) serve();
  EXPECT_EQ(runs, (std::vector{0, 7, 8, 1}));
  submit(9);
  EXPECT_EQ(borrowed.size(), 1);
}

TEST(StandbyTest, RunsEachJobOnceHoweverSoonItsThreadsGiveUp) {
  constexpr int kJobs = 300;
  for (const int patience : {0, 20, 20'000}) {
    Standby standby(kJobs, std::chrono::microseconds(patience));
    std::atomic<int> runs = 0;
    std::vector<std::jthread> threads;
    for (int i = 0; i < kJobs; ++i) {
      standby.submit([&] { ++runs; }, [&](const Standby::Job& serve) { threads.emplace_back(serve); });
      std::this_thread::yield();
    }
    threads.clear();
    EXPECT_EQ(runs, kJobs);
  }
}

}  // namespace
}  // namespace offload::kernels
