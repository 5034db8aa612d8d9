#include "core/kernels/dense/descriptors.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace offload::kernels {
namespace {

// Outside these sizes XLA's own product is as fast as ours or faster; docs/internals/kernels.md has the measurements.
constexpr int64_t kMaxDenseColumns = 256;
constexpr int64_t kMinStreamedSide = 768;
constexpr int64_t kMinCachedSide = 64;

// In fewer iterations, a loop would not repay transposing its weights.
constexpr int64_t kMinIterationsToTranspose = 8;

bool suits(const ir::Type& weights, bool is_transposed, int64_t columns) {
  const int64_t side = std::ranges::min(weights.shape);
  if (columns <= int64_t{kMaxStreamedVectors}) return side >= kMinStreamedSide;
  const bool is_cached = side >= kMinCachedSide && weights.count() <= int64_t{kMaxCachedWeights};
  return columns <= kMaxDenseColumns && (is_cached || (is_transposed && side >= kMinStreamedSide));
}

// The kernel reads transposed weights in place, and copies the others piece by piece in each call.
bool had_better_transpose(const CallSite& site, ir::ValueId weights, int64_t columns) {
  return site.loop && columns > int64_t{kMaxStreamedVectors} && site.b.depth(weights) < site.b.depth() &&
         (site.loop->most_iterations == 0 || site.loop->most_iterations >= kMinIterationsToTranspose);
}

Replacement select(Fusion& fusion) {
  const ir::Values in = fusion.head().operands;
  if (!fusion.head().as<ir::Dot>() || in.size() != 2 || !fusion.is_of_floats() || fusion.type().rank() != 2) return {};
  const ir::Op* transpose = fusion.graph().defined_by<ir::Transpose>(in[0]);
  if (!suits(fusion.operand_type(0), transpose != nullptr, fusion.type().size(1))) return {};
  const std::optional<ir::ValueId> bias = fusion.absorb_bias(0);
  const Activation activation = fusion.absorb_rectifier();
  return [=, type = fusion.type()](const CallSite& site) {
    ir::Values operands = {site[in[1]], site[transpose ? transpose->operands[0] : in[0]]};
    const bool transposes = !transpose && had_better_transpose(site, operands[1], type.size(1));
    if (transposes) operands[1] = site.b.add(ir::Transpose{{1, 0}}, {operands[1]});  // outside the loop
    if (bias) operands.push_back(site.b.flatten(site[*bias]));
    return site.call(kDense.target,
                     Attributes().set("activation", activation).set("transposed", transpose || transposes), type,
                     operands);
  };
}

}  // namespace

Dense decode_dense(const Call& call) {
  require_counts(call, /*operands=*/2, /*optional=*/1, /*attributes=*/2);
  const bool transposed = decode_flag(call, "transposed");
  const Array& input = call.operands[0];
  const Array& weights = call.operands[1];
  require(input.dimensions.size() == 2 && weights.dimensions.size() == 2,
          "the input and the weights must be matrices, not of shapes {} and {}", input.dimensions, weights.dimensions);

  const std::size_t batch = input.dimensions[0];
  const std::size_t inputs = weights.dimensions[transposed ? 1 : 0];
  const std::size_t outputs = weights.dimensions[transposed ? 0 : 1];
  require(inputs > 0, "there must be an input");
  return {.batch = batch,
          .inputs = inputs,
          .outputs = outputs,
          .input = decode_array("input", input, {batch, inputs}),
          .weights = decode_array("weights", weights, weights.dimensions),
          .bias = decode_bias(call, outputs),
          .output = decode_array("result", call.result(), {batch, outputs}),
          .activation = decode_activation(call),
          .transposed = transposed};
}

constinit const Descriptor kDense = {
    .target = "offload_dense",
    .select = select,
    .run = decode_and_run<decode_dense, apply_dense>,
    .batched_operands = 0b1,
};

}  // namespace offload::kernels
