#include "core/runtime/types/sharding.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "core/runtime/types/error.h"

namespace offload::runtime {
namespace {

int64_t tile_count(const std::vector<int64_t>& cuts) {
  return std::reduce(cuts.begin(), cuts.end(), int64_t{1}, std::multiplies());
}

}  // namespace

Sharding Sharding::make(std::vector<int64_t> cuts, std::vector<int64_t> tiles) {
  const int64_t count = tile_count(cuts);
  if (count == 1) return {};
  for (int64_t tile = 0; tile < count; ++tile) {
    if (std::ranges::count(tiles, tile) * count != std::ssize(tiles)) {
      throw Error("a sharding must give each tile to the same number of chips");
    }
  }
  return {std::move(cuts), std::move(tiles)};
}

Shape Sharding::tile_shape(const Shape& whole) const {
  Shape tile = whole;
  for (size_t d = 0; d < cuts.size(); ++d) {
    if (cuts.size() != whole.dims.size() || whole.dims[d] % cuts[d] != 0) {
      throw Error(fmt::format("{} cannot be cut into [{}] equal parts", to_string(whole), fmt::join(cuts, ",")));
    }
    tile.dims[d] /= cuts[d];
  }
  return tile;
}

}  // namespace offload::runtime
