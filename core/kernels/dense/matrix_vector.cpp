#include "core/kernels/dense/matrix_vector.h"

#include <algorithm>

#include "core/kernels/common/epilogue.h"
#include "core/kernels/dense/matrix_rows.h"
#include "core/kernels/support/scratch.h"

namespace offload::kernels {
namespace {

// The weights are cut into bands of rows, by their shape alone so that the order of each sum is fixed. A band is long
// enough for the hardware's prefetcher to get ahead, and short enough that a worker who starts late still helps.
constexpr std::size_t kMinBandFloats = std::size_t{1} << 16;
constexpr std::size_t kMinBandRows = 4 * kStreams;
constexpr std::size_t kMaxBands = 32;

// The sums of a strip of columns stay in the level 2 cache.
constexpr std::size_t kMaxStripColumns = 16384;

// In units of kStreams rows.
Partition bands_of(std::size_t rows, std::size_t columns) {
  const std::size_t bands = std::min({rows * columns / kMinBandFloats, rows / kMinBandRows, kMaxBands});
  return {{0, ceil_div(rows, kStreams)}, std::max<std::size_t>(bands, 1)};
}

Range rows_of(Range band, std::size_t rows) { return {band.begin * kStreams, std::min(band.end * kStreams, rows)}; }

void apply_by_rows(const Dense& dense, const Workers& workers) {
  const Partition bands = bands_of(dense.outputs, dense.inputs);
  const Scratch sums(round_up(dense.outputs, kChannelBlock));
  workers.for_each(bands.parts(), [&](std::size_t band, std::size_t /*worker*/) {
    dot_rows({dense.weights, dense.inputs, rows_of(bands[band], dense.outputs), {0, dense.inputs}}, dense.input,
             sums.data());
  });
  finish_rows({dense.bias, {0, dense.outputs}, dense.activation}, sums.data(), dense.output);
}

void apply_by_columns(const Dense& dense, const Workers& workers) {
  const Partition bands = bands_of(dense.inputs, dense.outputs);
  const auto strips = Partition::at_most({0, dense.outputs}, kMaxStripColumns);
  const std::size_t pitch = round_up(dense.outputs, kChannelBlock);
  const Scratch scratch(bands.parts() * pitch);
  float* const sums = scratch.data();
  workers.for_each(bands.parts() * strips.parts(), [&](std::size_t task, std::size_t /*worker*/) {
    const std::size_t band = task / strips.parts();
    const Range strip = strips[task % strips.parts()];
    combine_rows({dense.weights, dense.outputs, rows_of(bands[band], dense.inputs), strip}, dense.input,
                 sums + band * pitch + strip.begin);
  });
  for (std::size_t band = 1; band < bands.parts(); ++band) add_row(sums + band * pitch, dense.outputs, sums);
  finish_rows({dense.bias, {0, dense.outputs}, dense.activation}, sums, dense.output);
}

}  // namespace

void apply_to_vector(const Dense& dense, const Workers& workers) {
  dense.transposed ? apply_by_rows(dense, workers) : apply_by_columns(dense, workers);
}

}  // namespace offload::kernels
