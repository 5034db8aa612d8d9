#pragma once

#include <cstdint>
#include <vector>

#include "core/runtime/types/shape.h"

namespace offload::runtime {

// How an array is spread over a program's chips: it is cut into equal tiles, and each chip holds one of them. With
// nothing filled in, each chip holds the whole array.
struct Sharding {
  std::vector<int64_t> cuts;   // into how many parts, for each dimension
  std::vector<int64_t> tiles;  // for each chip, its tile's number in row-major order

  // The canonical form, which compares equal exactly when every chip holds the same elements.
  static Sharding make(std::vector<int64_t> cuts, std::vector<int64_t> tiles);

  bool is_replicated() const { return cuts.empty(); }
  // Throws unless the cuts divide the dimensions.
  Shape tile_shape(const Shape& whole) const;

  bool operator==(const Sharding&) const = default;
};

}  // namespace offload::runtime
