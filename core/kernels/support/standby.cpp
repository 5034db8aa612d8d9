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
  if (!backlog_.empty()) {
    post.job = std::move(backlog_.front());
    backlog_.pop_front();
    return std::move(post.job);
  }
  post.next = std::exchange(first_, &post);
  lock.unlock();
  if (poll_for(patience_, [&] { return post.is_filled.load(); })) return std::move(post.job);

  lock.lock();
  Post** link = &first_;
  while (*link != nullptr && *link != &post) link = &(*link)->next;
  if (*link != nullptr) *link = post.next, --threads_;
  return std::move(post.job);  // One may have come at the last moment.
}

void Standby::submit(Job job, const std::function<void(Job)>& borrow) {
  std::unique_lock lock(mutex_);
  if (first_ != nullptr) {
    Post* post = std::exchange(first_, first_->next);
    post->job = std::move(job);
    post->is_filled = true;
  } else if (threads_ < most_threads_) {
    ++threads_;
    lock.unlock();
    borrow([this, first = std::move(job)]() mutable { serve(std::move(first)); });
  } else {
    backlog_.push_back(std::move(job));
    if (backlog_.size() > most_threads_) backlog_.pop_front();
  }
}

}  // namespace offload::kernels
