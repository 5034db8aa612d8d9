#include "core/kernels/direct_convolution.h"

#include <vector>

#include "core/kernels/direct_tile.h"

namespace offload::kernels {
namespace {

// Enough for workers seldom to share a cache line of the output, or to meet at the task counter.
constexpr std::size_t kTilesPerTask = 64;

}  // namespace

void convolve_directly(const Convolution& convolution, const Workers& workers) {
  std::vector<FilterBlock> filters(convolution.output_shape.blocks());
  for (std::size_t block = 0; block < filters.size(); ++block) {
    read_filters(convolution, 0, block, filters[block]);
  }

  const TileGrid grid(convolution);
  const auto tasks = Partition::at_most({0, grid.size()}, kTilesPerTask);
  workers.for_each(tasks.parts(), [&](std::size_t task, std::size_t /*worker*/) {
    Patch buffer;
    Tile sums;
    for (std::size_t tile = tasks[task].begin; tile < tasks[task].end; ++tile) {
      const TileOrigin origin = grid[tile];
      const SquareView patch = read_patch(padded_input(convolution), origin, 0, buffer);
      for (std::size_t block = 0; block < filters.size(); ++block) {
        correlate_patch(patch, filters[block], /*accumulate=*/false, sums);
        write_tile(convolution, origin, block, sums);
      }
    }
  });
}

void compute_tile_directly(const Convolution& convolution, const TileOrigin& origin, std::size_t output_block,
                           Tile& sums) {
  Patch buffer;
  FilterBlock filters;
  for (std::size_t block = 0; block < convolution.input_shape.blocks(); ++block) {
    read_filters(convolution, block, output_block, filters);
    correlate_patch(read_patch(padded_input(convolution), origin, block, buffer), filters, /*accumulate=*/block > 0,
                    sums);
  }
}

}  // namespace offload::kernels
