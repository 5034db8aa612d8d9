// Recognises the parts of a neural network's layers, however they are reshaped.
#pragma once

#include <array>
#include <optional>

#include "core/ir/graph.h"
#include "core/kernels/contract.h"

namespace offload::cpu {

// The dimensions of an image.
enum : int64_t { kWidth, kHeight, kChannels, kBatch, kImageRank };

// A select that gives `passed`, or zero where `activation` would put a zero in place of `tested`. A rectifier is a gate
// that tests what it passes, and its derivative is one that passes a tangent.
struct Gate {
  kernels::Activation activation;
  ir::ValueId tested;
  ir::ValueId passed;

  bool is_rectifier() const { return tested == passed; }
};

// Also takes a maximum with zero for the rectifier that it is.
std::optional<Gate> match_gate(const ir::Graph& graph, const ir::Op& op);

// The Float32s that `value` gives, if it gives the lowest finite number in place of their NaNs and -Infs. NNlib pools
// so.
std::optional<ir::ValueId> match_floor(const ir::Graph& graph, ir::ValueId value);
// The same, without their reshapes, if `value` says which of them are above that number.
std::optional<ir::ValueId> match_floor_test(const ir::Graph& graph, ir::ValueId value);

// How differentiation hides what an image that nothing depends on may hold: a select that gives `screened`, but with
// zero for each Inf and NaN in those images of the batch whose `cotangent` is all zero.
struct Screen {
  ir::ValueId screened;
  ir::ValueId cotangent;
  std::array<const ir::Op*, 4> ops;  // those that depend on `screened`, in order
};
std::optional<Screen> match_screen(const ir::Graph& graph, ir::ValueId value);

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

}  // namespace offload::cpu
