#include "core/kernels/pooling.h"

#include <algorithm>

#include "core/kernels/pooling_rows.h"
#include "core/kernels/scratch.h"
#include "core/kernels/transpose.h"

namespace offload::kernels {
namespace {

// One block of channels of one image, seen as blocked rows whatever its layout.
class Plane {
 public:
  // A planar image's rows pass through `buffer`.
  Plane(const ImageShape& shape, std::size_t index, float* buffer)
      : shape_(shape), image_(index / shape.blocks()), block_(index % shape.blocks()), buffer_(buffer) {}

  [[nodiscard]] std::size_t offset(std::size_t y) const { return shape_.offset(image_, block_, y, 0); }

  const float* read(const float* values, Range rows) const {
    if (shape_.layout == Layout::kBlocked) return values + offset(rows.begin);
    interleave_channels(slice(rows), values + offset(rows.begin), buffer_);
    return buffer_;
  }

  // `fill` is told where to put the rows.
  void write(float* values, Range rows, const auto& fill) const {
    if (shape_.layout == Layout::kBlocked) return fill(values + offset(rows.begin));
    fill(buffer_);
    deinterleave_channels(slice(rows), buffer_, values + offset(rows.begin));
  }

 private:
  [[nodiscard]] PlaneSlice slice(Range rows) const {
    return {shape_.channels_of(block_).size(), shape_.plane_size(), rows.size() * shape_.width};
  }

  ImageShape shape_;
  std::size_t image_;
  std::size_t block_;
  float* buffer_;
};

// Calls `body` with each plane of an image, of its pooled form, and of the choices.
void for_each_plane(const ImageShape& whole, const ImageShape& pooled, const Workers& workers, const auto& body) {
  const Workers team = workers.limited_to_stream(whole.size());
  const std::size_t row_size = whole.width * kChannelBlock;
  const std::size_t private_size = (kPoolSize + 1) * row_size;
  const Scratch scratch(team.count() * private_size);
  team.for_each(whole.batch * whole.blocks(), [&](std::size_t plane, std::size_t worker) {
    float* buffer = scratch.data() + worker * private_size;
    body(Plane(whole, plane, buffer + row_size), Plane(pooled, plane, buffer),
         Plane(pooled_shape(whole), plane, nullptr));
  });
}

Range rows_under(std::size_t pooled_row) { return {pooled_row * kPoolSize, (pooled_row + 1) * kPoolSize}; }

}  // namespace

void choose_maxima(const PoolChoice& choice, const Workers& workers) {
  const ImageShape& shape = choice.input.shape;
  for_each_plane(shape, pooled_shape(shape), workers,
                 [&](const Plane& whole, const Plane& /*pooled*/, const Plane& choices) {
                   for (std::size_t y = 0; y < shape.height / kPoolSize; ++y) {
                     choose_in_rows(whole.read(choice.input.values, rows_under(y)), shape.width,
                                    choice.choices + choices.offset(y));
                   }
                 });
}

void gather_chosen(const PoolMove& move, const Workers& workers) {
  const ImageShape& shape = move.input.shape;
  for_each_plane(shape, move.output_shape, workers, [&](const Plane& whole, const Plane& pooled, const Plane& choices) {
    for (std::size_t y = 0; y < shape.height / kPoolSize; ++y) {
      const float* rows = whole.read(move.input.values, rows_under(y));
      pooled.write(move.output, {y, y + 1},
                   [&](float* row) { gather_from_rows(rows, shape.width, move.choices + choices.offset(y), row); });
    }
  });
}

void scatter_chosen(const PoolMove& move, const Workers& workers) {
  const ImageShape& shape = move.output_shape;
  for_each_plane(shape, move.input.shape, workers, [&](const Plane& whole, const Plane& pooled, const Plane& choices) {
    for (std::size_t y = 0; y < shape.height / kPoolSize; ++y) {
      const float* row = pooled.read(move.input.values, {y, y + 1});
      whole.write(move.output, rows_under(y),
                  [&](float* rows) { scatter_to_rows(row, move.choices + choices.offset(y), shape.width, rows); });
    }
    const Range rest = piece(shape.height / kPoolSize, kPoolSize, shape.height);
    whole.write(move.output, rest,
                [&](float* rows) { std::fill_n(rows, rest.size() * shape.width * kChannelBlock, 0.0F); });
  });
}

}  // namespace offload::kernels
