#include "core/kernels/support/scratch.h"

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <new>

#include "core/kernels/support/machine.h"
#include "core/kernels/support/partition.h"

namespace offload::kernels {

// Whole huge pages, where the system grants them. Besides sparing the TLB, they are physically contiguous, so a
// working set that is sized for the level 2 cache does not collide with itself there.
class Scratch::Block {
 public:
  explicit Block(std::size_t floats) : capacity_(round_up(floats + 1, kHugePageFloats)) {
    if (floats > PTRDIFF_MAX / sizeof(float)) {
      throw std::bad_alloc();
    }
    data_.reset(static_cast<float*>(::operator new(capacity_ * sizeof(float), kAlignment)));
    madvise(data_.get(), capacity_ * sizeof(float), MADV_HUGEPAGE);
  }

  [[nodiscard]] float* data() const { return data_.get(); }
  [[nodiscard]] std::size_t capacity() const { return capacity_; }

 private:
  static constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;
  static constexpr std::size_t kHugePageFloats = kHugePageBytes / sizeof(float);
  static constexpr std::align_val_t kAlignment{kHugePageBytes};

  struct Deleter {
    void operator()(float* data) const { ::operator delete(data, kAlignment); }
  };

  std::size_t capacity_;
  std::unique_ptr<float, Deleter> data_;
};

class Scratch::Pool {
 public:
  // Never destroyed, because a kernel may still be running on one of XLA's threads when the process exits.
  static Pool& instance() {
    static Pool& pool = *new Pool;
    return pool;
  }

  // The block returned last, which is the likeliest to be in a cache, if there is any.
  std::list<Block> take() {
    std::list<Block> lease;
    const std::scoped_lock lock(mutex_);
    if (!idle_.empty()) {
      lease.splice(lease.begin(), idle_, idle_.begin());
    }
    return lease;
  }

  void offer(std::list<Block>& lease) {
    const std::scoped_lock lock(mutex_);
    if (idle_.size() < limit_) {
      idle_.splice(idle_.begin(), lease);
    }
  }

 private:
  std::size_t limit_ = usable_cores();
  std::mutex mutex_;
  std::list<Block> idle_;
};

Scratch::Scratch(std::size_t floats) : lease_(Pool::instance().take()) {
  if (lease_.empty() || lease_.front().capacity() < floats) {
    lease_.clear();
    lease_.emplace_back(floats);
  }
}

Scratch::~Scratch() { Pool::instance().offer(lease_); }

float* Scratch::data() const { return lease_.front().data(); }

}  // namespace offload::kernels
