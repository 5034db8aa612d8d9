#include "core/kernels/conv3x3/direct_convolution.h"

#include <vector>

#include "core/kernels/conv3x3/direct_tile.h"

namespace offload::kernels {
namespace {

// Enough for workers seldom to share a cache line of the output, or to meet at the task counter.
constexpr std::size_t kTilesPerTask = 64;

// One block of a tile's input.
struct Slot {
  Patch buffer;
  SquareView view;
};

}  // namespace

void convolve_directly(const Convolution& convolution, const Workers& workers) {
  const std::size_t inputs = convolution.input_shape.blocks();
  const std::size_t outputs = convolution.output_shape.blocks();
  std::vector<FilterBlock> filters(outputs * inputs);
  for (std::size_t i = 0; i < filters.size(); ++i) read_filters(convolution, i % inputs, i / inputs, filters[i]);

  const TileGrid grid(convolution);
  const auto tasks = Partition::at_most({0, grid.size()}, ceil_div(kTilesPerTask, inputs));
  std::vector<Slot> slots(workers.count() * inputs);
  workers.for_each(tasks.parts(), [&](std::size_t task, std::size_t worker) {
    Slot* const patches = &slots[worker * inputs];
    Tile sums;
    for (std::size_t tile = tasks[task].begin; tile < tasks[task].end; ++tile) {
      const TileOrigin origin = grid[tile];
      for (std::size_t input = 0; input < inputs; ++input) {
        patches[input].view = read_patch(padded_input(convolution), origin, input, patches[input].buffer);
      }
      for (std::size_t output = 0; output < outputs; ++output) {
        for (std::size_t input = 0; input < inputs; ++input) {
          correlate_patch(patches[input].view, filters[output * inputs + input], /*accumulate=*/input > 0, sums);
        }
        write_tile(convolution, origin, output, sums);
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
