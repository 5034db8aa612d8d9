// The inner loop of every kernel: a packed matrix times a narrow panel, accumulated in registers.
#pragma once

#include <cstddef>

#include "core/kernels/common/options.h"
#include "core/kernels/support/partition.h"
#include "core/kernels/support/prefetcher.h"

namespace offload::kernels {

// The part of a product that this CPU's vector registers hold at once.
struct RegisterTile {
  std::size_t rows;
  std::size_t columns;  // the width of a panel: a multiple of kChannelBlock
};
RegisterTile register_tile();

// The layout of a product's left operand, which is the order in which the product reads it: the rows in groups that
// fit the register tile, and within a group one block of kChannelBlock columns after another.
class PackedLayout {
 public:
  PackedLayout(std::size_t rows, std::size_t columns)
      : groups_(Partition::at_most({0, rows}, register_tile().rows)), row_floats_(round_up(columns, kChannelBlock)) {}

  [[nodiscard]] const Partition& groups() const { return groups_; }
  [[nodiscard]] std::size_t group_offset(Range group) const { return group.begin * row_floats_; }

  // A product takes one step for each group and block.
  [[nodiscard]] std::size_t steps() const { return groups_.parts() * row_floats_ / kChannelBlock; }

  // Where the kChannelBlock floats of one row and one block of columns start.
  [[nodiscard]] std::size_t offset(std::size_t row, std::size_t block) const {
    const Range group = groups_[groups_.part_of(row)];
    return group_offset(group) + (block * group.size() + row - group.begin) * kChannelBlock;
  }

 private:
  Partition groups_;
  std::size_t row_floats_;
};

struct PanelProduct {
  const float* left;         // packed, with at least `depth` columns
  const float* panel;        // `depth` rows of register_tile().columns floats
  std::size_t panel_stride;  // floats from one of those rows to the next
  std::size_t depth;
  float* result;    // row-major, as wide as the panel
  bool accumulate;  // whether to add to the result, or to overwrite it
};

// Takes layout.steps() steps of the prefetcher.
void multiply_panel(const PackedLayout& layout, const PanelProduct& product, Prefetcher& prefetcher);

// A product whose left operand is read where it lies.
struct UnpackedProduct {
  const float* left;
  std::size_t rows;
  const float* panel;  // `depth` consecutive rows of register_tile().columns floats
  std::size_t depth;
  float* result;    // row-major, as wide as the panel
  bool accumulate;  // whether to add the finished sums to the result, which rounds less than continuing from it
};

// The left operand is row-major.
void multiply_rows(const UnpackedProduct& product);

// For each block of kChannelBlock rows, the left operand has `depth` columns of that many floats. That is how a sum
// over tiles finds it.
void multiply_columns(const UnpackedProduct& product);

}  // namespace offload::kernels
