// A batch of images, in either layout.
#pragma once

#include <cstddef>

#include "core/kernels/common/options.h"
#include "core/kernels/support/partition.h"

namespace offload::kernels {

struct ImageShape {
  Layout layout = Layout::kPlanar;
  std::size_t batch = 0;
  std::size_t channels = 0;
  std::size_t height = 0;
  std::size_t width = 0;

  [[nodiscard]] std::size_t blocks() const { return ceil_div(channels, kChannelBlock); }
  [[nodiscard]] Range channels_of(std::size_t block) const { return piece(block, kChannelBlock, channels); }
  [[nodiscard]] std::size_t plane_size() const { return height * width; }
  [[nodiscard]] std::size_t size() const { return offset(batch, 0, 0, 0); }

  // Floats from one channel of a block to the next.
  [[nodiscard]] std::size_t channel_stride() const { return layout == Layout::kPlanar ? plane_size() : 1; }

  // Where the first channel of a block is, for one pixel.
  [[nodiscard]] std::size_t offset(std::size_t image, std::size_t block, std::size_t y, std::size_t x) const {
    const std::size_t pixel = y * width + x;
    return layout == Layout::kPlanar ? (image * channels + block * kChannelBlock) * plane_size() + pixel
                                     : ((image * blocks() + block) * plane_size() + pixel) * kChannelBlock;
  }
};

struct Image {
  ImageShape shape;
  const float* values = nullptr;

  // Whether `holds` is true of every element of one image of the batch.
  template <class Predicate>
  [[nodiscard]] bool all_of(std::size_t image, const Predicate& holds) const {
    for (std::size_t block = 0; block < shape.blocks(); ++block) {
      const float* first = values + shape.offset(image, block, 0, 0);
      const std::size_t channels = shape.channels_of(block).size();
      const bool is_planar = shape.layout == Layout::kPlanar;
      for (std::size_t i = 0; i < shape.plane_size() * (is_planar ? channels : kChannelBlock); ++i) {
        if ((is_planar || i % kChannelBlock < channels) && !holds(first[i])) return false;
      }
    }
    return true;
  }

  // As a rule this ends at the first few elements.
  [[nodiscard]] bool is_zero(std::size_t image) const {
    return all_of(image, [](float x) { return x == 0; });
  }
};

}  // namespace offload::kernels
