#include "core/kernels/support/standby.h"

#include <atomic>
#include <utility>

namespace offload::kernels {

struct Standby::Post {
  Post* next = nullptr;
  Job job;
  std::atomic<bool> is_filled = false;
};

void Standby::serve(Job job) noexcept {
  for (; job; job = await_job()) job();
}

Standby::Job Standby::await_job() noexcept {
  Post post;
  std::unique_lock lock(mutex_);
  post.next = std::exchange(first_, &post);
  lock.unlock();
  if (poll_for(patience_, [&] { return post.is_filled.load(); })) return std::move(post.job);

  lock.lock();
  Post** link = &first_;
  while (*link != nullptr && *link != &post) link = &(*link)->next;
  if (*link != nullptr) *link = post.next;
  return std::move(post.job);  // One may have come at the last moment.
}

bool Standby::hand_over(Job& job) {
  const std::scoped_lock lock(mutex_);
  if (first_ == nullptr) return false;
  Post* post = std::exchange(first_, first_->next);
  post->job = std::move(job);
  post->is_filled = true;
  return true;
}

}  // namespace offload::kernels
