// One block of channels of one image, seen as blocked pixels whatever its layout.
#pragma once

#include <cstddef>

#include "core/kernels/common/blocks.h"
#include "core/kernels/common/image.h"
#include "core/kernels/common/transpose.h"

namespace offload::kernels {

class Plane {
 public:
  // `index` counts the blocks of all images. A planar image's pixels pass through `buffer`.
  Plane(const ImageShape& shape, std::size_t index, float* buffer = nullptr)
      : shape_(shape), image_(index / shape.blocks()), block_(index % shape.blocks()), buffer_(buffer) {}

  [[nodiscard]] Range channels() const { return shape_.channels_of(block_); }
  [[nodiscard]] std::size_t offset(std::size_t y) const { return shape_.offset(image_, block_, y, 0); }
  [[nodiscard]] Range pixels_of(Range rows) const { return {rows.begin * shape_.width, rows.end * shape_.width}; }

  void copy(const float* values, Range pixels, float* to) const {
    if (shape_.layout == Layout::kBlocked) return copy_blocks(values + start(pixels), pixels.size(), to);
    interleave_channels(slice(pixels), values + start(pixels), to);
  }

  const float* read(const float* values, Range pixels) const {
    if (shape_.layout == Layout::kBlocked) return values + start(pixels);
    copy(values, pixels, buffer_);
    return buffer_;
  }

  // `fill` is told where to put the pixels.
  void write(float* values, Range pixels, const auto& fill) const {
    if (shape_.layout == Layout::kBlocked) return fill(values + start(pixels));
    fill(buffer_);
    deinterleave_channels(slice(pixels), buffer_, values + start(pixels));
  }

 private:
  [[nodiscard]] std::size_t start(Range pixels) const { return shape_.offset(image_, block_, 0, pixels.begin); }
  [[nodiscard]] PlaneSlice slice(Range pixels) const { return {channels().size(), shape_.plane_size(), pixels.size()}; }

  ImageShape shape_;
  std::size_t image_;
  std::size_t block_;
  float* buffer_;
};

}  // namespace offload::kernels
