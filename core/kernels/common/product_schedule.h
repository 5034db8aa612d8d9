// Runs a convolution that is a matrix product, [rows, inputs] x [inputs, outputs], of operands that must be prepared.
//
// The rows are cut into batches, the input channels into slices and the output channels into panels. Any order of steps
// is right that prepares the operands, multiplies a batch and a panel over every slice in turn, and then finishes them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/kernels/support/partition.h"
#include "core/kernels/support/prefetcher.h"
#include "core/kernels/support/workers.h"

namespace offload::kernels {

class ProductSteps {
 public:
  ProductSteps() = default;
  ProductSteps(const ProductSteps&) = delete;
  ProductSteps(ProductSteps&&) = delete;
  ProductSteps& operator=(const ProductSteps&) = delete;
  ProductSteps& operator=(ProductSteps&&) = delete;
  virtual ~ProductSteps() = default;

  [[nodiscard]] virtual std::size_t input_parts() const = 0;  // of a batch, which can be prepared side by side
  [[nodiscard]] virtual std::size_t slices() const = 0;
  [[nodiscard]] virtual std::size_t panels() const = 0;

  // The sizes of the buffers below, in floats and in whole cache lines.
  [[nodiscard]] virtual std::size_t inputs_size() const = 0;    // one batch, all slices
  [[nodiscard]] virtual std::size_t weights_size() const = 0;   // one slice and one panel
  [[nodiscard]] virtual std::size_t products_size() const = 0;  // one batch and one panel

  virtual void prepare_inputs(Range batch, std::size_t part, float* inputs) const = 0;
  virtual void prepare_weights(std::size_t slice, std::size_t panel, float* weights) const = 0;

  // What prepare_weights reads. Empty past the last panel.
  [[nodiscard]] virtual Submatrix raw_weights(std::size_t slice, std::size_t panel) const = 0;

  // What finish will write and read, as far as it does not prefetch that itself.
  [[nodiscard]] virtual std::array<Submatrix, 2> finish_operands(Range /*batch*/, std::size_t /*panel*/) const {
    return {};
  }

  // Overwrites the products for the first slice, and adds to them for the others. Prefetches `upcoming` meanwhile.
  virtual void multiply(Range batch, std::size_t slice, const float* inputs, const float* weights, float* products,
                        std::span<const Submatrix> upcoming) const = 0;

  virtual void finish(Range batch, std::size_t panel, const float* products) const = 0;
};

// Prepared operands are several times their size. So only one of the two is stored for all workers to read, and each
// worker prepares the other piece by piece, just before it multiplies.
enum class SharedOperand : std::uint8_t {
  kWeights,  // Each task takes a batch through all panels. For large images with few channels.
  kInputs,   // Each task takes a panel through a batch. For many channels or few rows.
};

struct ProductPlan {
  SharedOperand shared;
  std::size_t max_batch_rows;
  std::size_t slice_channels;  // a multiple of kChannelBlock
};

// What the last-level cache can be counted on to hold: 10 MiB.
inline constexpr std::size_t kMaxSharedFloats = (std::size_t{10} << 20) / sizeof(float);

// With fewer, the weights would have to come from that cache faster than it can deliver them.
inline constexpr std::size_t kMinBatchRows = 24;

// With fewer, the worker that takes the last batch keeps the others waiting for too large a part of the time.
inline constexpr std::size_t kMinBatchesPerWorker = 4;

// The most rows up to `limit` that fill whole register tiles, or else kMinBatchRows.
std::size_t whole_groups(std::size_t limit);

// Throws std::bad_alloc.
void run_product(const ProductSteps& steps, SharedOperand shared, const Partition& batches, const Workers& workers);

}  // namespace offload::kernels
