// Decides whether filters' gradients from Winograd's algorithm are accurate relative to each sum's own terms.
//
// The algorithm multiplies every pixel of a patch by every pixel of its tile, and the products that belong to no sum
// cancel only to within rounding. That spoils a sum whose own terms are much smaller, or that has none. After a
// rectifier a sixth of all sums have none, which is too many to look into one by one. So a sum that is within the
// rounding error of zero becomes zero, provided that the terms which it would typically have are far larger.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/kernels/conv3x3/winograd_transforms.h"

namespace offload::kernels {

// How large the pixels of one block of channels typically are, whatever a few outliers do.
struct Survey {
  template <class T>
  using ByChannel = std::array<T, kChannelBlock>;

  // Counts the 4x4 pixels at the start of `square`.
  void add(const SquareView& square);

  // Ends a stretch of pixels that are alike. The images of a batch need not be: a well-fitted one has a tiny cotangent.
  void end_image();

  ByChannel<float> mass{};   // the sum of the magnitudes, were each nonzero one the geometric mean of its image's
  ByChannel<float> count{};  // of nonzero pixels
  ByChannel<std::int32_t> top_exponent{};
  float pixels = 0;

  // Of the current image.
  ByChannel<float> image_exponents{};
  ByChannel<float> image_count{};
};

// Sets the sums without terms to zero. Returns false if those of the first `outputs` channels have to be computed from
// the definition, which is also the case if one is not finite.
[[nodiscard]] bool verify_filters(const Survey& input, const Survey& cotangent, std::size_t outputs,
                                  const FilterScales& scales, FilterBlock& sums);

}  // namespace offload::kernels
