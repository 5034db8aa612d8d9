// Overlaps memory traffic with arithmetic.
#pragma once

#include <hwy/cache_control.h>

#include <cstddef>
#include <span>

#include "core/kernels/support/machine.h"
#include "core/kernels/support/partition.h"

namespace offload::kernels {

// A block of a row-major matrix.
struct Submatrix {
  const float* matrix = nullptr;
  std::size_t stride = 0;
  Range rows;
  Range columns;

  // Where the block's part of one of its rows starts.
  [[nodiscard]] const float* row(std::size_t index) const { return matrix + index * stride + columns.begin; }
};

// Brings what a worker needs next into its cache, a few lines at a time, from a loop that is busy computing. Asking for
// all of it at once would stall, because a core can wait for only a dozen or two lines.
class Prefetcher {
 public:
  // Fetches nothing.
  Prefetcher() = default;

  // Paced to be done after `steps` calls of step(). The blocks must outlive it.
  Prefetcher(std::span<const Submatrix> upcoming, std::size_t steps) : waiting_(upcoming) {
    std::size_t lines = 0;
    for (const Submatrix& block : upcoming)
      lines += block.rows.size() * ceil_div(block.columns.size(), kCacheLineFloats);
    lines_per_step_ = ceil_div(lines, steps);
  }

  void step() {
    for (std::size_t i = 0; i < lines_per_step_ && has_more(); ++i) {
      hwy::Prefetch(current_.row(current_.rows.begin) + column_);
      column_ += kCacheLineFloats;
      if (column_ >= current_.columns.size()) {
        column_ = 0;
        ++current_.rows.begin;
      }
    }
  }

 private:
  bool has_more() {
    for (; current_.rows.empty() && !waiting_.empty(); waiting_ = waiting_.subspan(1)) current_ = waiting_.front();
    return !current_.rows.empty();
  }

  std::span<const Submatrix> waiting_;
  Submatrix current_;
  std::size_t lines_per_step_ = 0;
  std::size_t column_ = 0;
};

}  // namespace offload::kernels
