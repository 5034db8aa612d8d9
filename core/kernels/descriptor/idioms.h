// Recognises the parts of a neural network's layers, however they are reshaped.
#pragma once

#include <optional>

#include "core/ir/graph.h"
#include "core/kernels/common/options.h"

namespace offload::kernels {

// The dimensions of an image.
enum : int64_t { kWidth, kHeight, kChannels, kBatch, kImageRank };

// With fewer channels, more than half of a blocked image would be spare, and most lanes of a vector idle.
inline constexpr int64_t kMinChannels = kChannelBlock / 2;

// The shape of an image in the blocked layout.
ir::Dims blocked_shape(const ir::Dims& planar);

// A select that gives `passed`, or zero where `activation` would put a zero in place of `tested`. A rectifier is a mask
// that tests what it passes, and its derivative is one that passes a tangent.
struct SignMask {
  Activation activation;
  ir::ValueId tested;
  ir::ValueId passed;

  bool is_rectifier() const { return tested == passed; }
};

// Also takes a maximum with zero for the rectifier that it is.
std::optional<SignMask> match_mask(const ir::Graph& graph, const ir::Op& op);

// The Float32s that `value` gives, if it gives the lowest finite number in place of their NaNs and -Infs. NNlib pools
// so.
std::optional<ir::ValueId> match_floor(const ir::Graph& graph, ir::ValueId value);
// The same, without their reshapes, if `value` says which of them are above that number.
std::optional<ir::ValueId> match_floor_test(const ir::Graph& graph, ir::ValueId value);

// The images that `value` gives, if it is a MaskUnused of them by that cotangent.
std::optional<ir::ValueId> match_unused_images(const ir::Graph& graph, ir::ValueId value, ir::ValueId cotangent);

// Whether a window is an undilated square with that stride, and so much padding at most.
bool is_square(const ir::Window& window, int64_t size, int64_t stride, int64_t max_padding);
// Whether it has two dimensions, and nothing above kMaxWindow.
bool is_within_limits(const ir::Window& window);
// Whether this takes the maximum of each kPoolSize square of a Float32 image.
bool halves_image(const ir::ReduceWindow& pooling, const ir::Type& image);

// A vector along one dimension of a shape, repeated along the others: element i is vector[i / stride % length].
struct Axis {
  int64_t stride;
  int64_t length;

  Axis(const ir::Dims& shape, int64_t dim)
      : stride(ir::dense_strides(shape)[static_cast<size_t>(dim)]), length(shape[static_cast<size_t>(dim)]) {}
  bool operator==(const Axis&) const = default;
};

// The tensor of axis.length elements that `value` repeats so, if it does.
std::optional<ir::ValueId> repeated_vector(const ir::Graph& graph, ir::ValueId value, const Axis& axis);

// Whether `op` is the transpose of such a repetition: a sum of all that has the same place on the axis.
bool sums_onto(const ir::Graph& graph, const ir::Op& op, const Axis& axis);

}  // namespace offload::kernels
