#include "core/kernels/pooling/pooling.h"

#include <algorithm>

#include "core/kernels/common/plane.h"
#include "core/kernels/pooling/pooling_rows.h"
#include "core/kernels/support/scratch.h"

namespace offload::kernels {
namespace {

// Calls `body` with each plane of an image, of its pooled form, and of the choices.
void for_each_plane(const ImageShape& whole, const ImageShape& pooled, const Workers& workers, const auto& body) {
  const Workers team = workers.limited_to_stream(whole.size());
  const std::size_t row_size = whole.width * kChannelBlock;
  const std::size_t private_size = (kPoolSize + 1) * row_size;
  const Scratch scratch(team.count() * private_size);
  team.for_each(whole.batch * whole.blocks(), [&](std::size_t plane, std::size_t worker) {
    float* buffer = scratch.data() + worker * private_size;
    body(Plane(whole, plane, buffer + row_size), Plane(pooled, plane, buffer), Plane(pooled_shape(whole), plane));
  });
}

Range under(const Plane& whole, std::size_t pooled_row) {
  return whole.pixels_of({pooled_row * kPoolSize, (pooled_row + 1) * kPoolSize});
}

}  // namespace

void choose_maxima(const PoolChoice& choice, const Workers& workers) {
  const ImageShape& shape = choice.input.shape;
  for_each_plane(shape, pooled_shape(shape), workers,
                 [&](const Plane& whole, const Plane& /*pooled*/, const Plane& choices) {
                   for (std::size_t y = 0; y < shape.height / kPoolSize; ++y) {
                     choose_in_rows(whole.read(choice.input.values, under(whole, y)), shape.width,
                                    choice.choices + choices.offset(y));
                   }
                 });
}

void gather_chosen(const PoolMove& move, const Workers& workers) {
  const ImageShape& shape = move.input.shape;
  for_each_plane(shape, move.output_shape, workers, [&](const Plane& whole, const Plane& pooled, const Plane& choices) {
    for (std::size_t y = 0; y < shape.height / kPoolSize; ++y) {
      const float* rows = whole.read(move.input.values, under(whole, y));
      pooled.write(move.output, pooled.pixels_of({y, y + 1}),
                   [&](float* row) { gather_from_rows(rows, shape.width, move.choices + choices.offset(y), row); });
    }
  });
}

void scatter_chosen(const PoolMove& move, const Workers& workers) {
  const ImageShape& shape = move.output_shape;
  for_each_plane(shape, move.input.shape, workers, [&](const Plane& whole, const Plane& pooled, const Plane& choices) {
    for (std::size_t y = 0; y < shape.height / kPoolSize; ++y) {
      const float* row = pooled.read(move.input.values, pooled.pixels_of({y, y + 1}));
      whole.write(move.output, under(whole, y),
                  [&](float* rows) { scatter_to_rows(row, move.choices + choices.offset(y), shape.width, rows); });
    }
    const Range rest = whole.pixels_of(piece(shape.height / kPoolSize, kPoolSize, shape.height));
    whole.write(move.output, rest, [&](float* rows) { std::fill_n(rows, rest.size() * kChannelBlock, 0.0F); });
  });
}

}  // namespace offload::kernels
