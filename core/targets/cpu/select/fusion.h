// Which ops one call of a kernel can compute.
#pragma once

#include <optional>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "core/analysis/uses.h"
#include "core/ir/graph.h"
#include "core/kernels/contract.h"

namespace offload::cpu {

using OpSet = std::unordered_set<const ir::Op*>;

// A convolution, one of its gradients or a product, and the ops after it that the kernel computes as well.
struct Fusion {
  std::string_view target;
  std::vector<const ir::Op*> ops;
  ir::Type type;      // of the kernel's result; the last op may have the same elements in another shape
  ir::Values arrays;  // the kernel's first two operands
  std::optional<ir::ValueId> bias = std::nullopt;
  std::optional<ir::ValueId> addend = std::nullopt;
  std::optional<ir::ValueId> gate = std::nullopt;  // what the activation tests, if not its argument
  kernels::Activation activation = kernels::Activation::kNone;
  kernels::Pooling pooling = kernels::Pooling::kNone;
  bool skip_unused = false;
  bool transposed = false;

  const ir::Op& head() const { return *ops.front(); }
  ir::ValueId result() const { return ops.back()->result(); }
};

// The fusion that starts at `head` and has none of the `taken` ops, if a kernel suits `head`.
std::optional<Fusion> fuse(const ir::Graph& graph, const analysis::Uses& uses, const OpSet& taken, const ir::Op& head);

// The convolution that `op` is, or is a gradient of; null for any other op.
const ir::Convolution* convolution_of(const ir::Op& op);

// Whether this takes the maximum of each 2x2 square, which the kernels can fuse and differentiate.
bool halves_image(const ir::ReduceWindow& pooling, const ir::Type& image);

// Whether the kernel for any window should pool an image so.
bool suits_pooling_kernel(const ir::ReduceWindow& pooling, const ir::Type& image);

}  // namespace offload::cpu
