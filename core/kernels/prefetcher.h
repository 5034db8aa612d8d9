// Overlaps memory traffic with arithmetic.
#pragma once

#include <hwy/cache_control.h>

#include <cstddef>

#include "core/kernels/machine.h"
#include "core/kernels/partition.h"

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

  // Paced to be done after `steps` calls of step().
  Prefetcher(const Submatrix& upcoming, std::size_t steps)
      : remaining_(upcoming),
        lines_per_step_(ceil_div(upcoming.rows.size() * ceil_div(upcoming.columns.size(), kCacheLineFloats), steps)) {}

  void step() {
    for (std::size_t i = 0; i < lines_per_step_ && !remaining_.rows.empty(); ++i) {
      hwy::Prefetch(remaining_.row(remaining_.rows.begin) + column_);
      column_ += kCacheLineFloats;
      if (column_ >= remaining_.columns.size()) {
        column_ = 0;
        ++remaining_.rows.begin;
      }
    }
  }

 private:
  Submatrix remaining_;
  std::size_t lines_per_step_ = 0;
  std::size_t column_ = 0;
};

}  // namespace offload::kernels
