#pragma once

#include <span>
#include <vector>

#include "core/runtime/types/sharding.h"

namespace offload::backend {

// XLA's partitioner wants shardings in terms of one grid of chips, and tells those of results as lists of tiles. This
// is the coarsest grid on which some shardings all cut along whole axes.
class Mesh {
 public:
  // Throws if there is none, as for shardings over a 2 by 3 mesh and a 3 by 2 one.
  Mesh(std::span<const runtime::Sharding> shardings, size_t chips);

  // The last axis varies fastest.
  std::vector<int64_t> sizes() const;
  // For each dimension, the axes that it is cut along, the slowest first.
  std::vector<std::vector<size_t>> axes_of(const runtime::Sharding& sharding, size_t rank) const;

 private:
  std::vector<int64_t> strides_;  // decreasing: the number of chips, and then that of each axis
};

}  // namespace offload::backend
