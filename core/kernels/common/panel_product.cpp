#include "core/kernels/common/panel_product.h"

#include <hwy/cache_control.h>

#include <algorithm>
#include <cstdint>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/common/panel_product.cpp"
#include <hwy/foreach_target.h>

#include "core/kernels/common/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace offload::kernels::HWY_NAMESPACE {
namespace {

// Three quarters of the registers accumulate; the rest hold a row of the panel and a broadcast. At least two vectors
// to a row keep the loads fewer than the multiplications. That is 12x32 for AVX-512 and 6x16 for AVX2.
constexpr std::size_t kTileVectors = std::max<std::size_t>(2, kVectorsPerBlock);
constexpr std::size_t kTileRows = HWY_REGISTERS * 3 / 4 / kTileVectors;
constexpr std::size_t kTileColumns = kTileVectors * kLanes;

// AVX-512 uses up a packed operand faster than the hardware fetches it from the last-level cache. With narrower
// vectors, there are too few multiplications to hide a prefetch among.
constexpr bool kPrefetchesLeft = kLanes == kChannelBlock;
constexpr std::size_t kPrefetchFloats = 512;

using Row = Vectors<kTileVectors>;

// The elements of the column are `stride` floats apart.
template <std::size_t kRows>
HWY_INLINE void add_outer_product(const float* column, std::size_t stride, const float* panel_row,
                                  std::array<Row, kRows>& sums) {
  const Row row = load_strided<kTileVectors>(panel_row, kLanes);
  HWY_UNROLL(16)
  for (std::size_t r = 0; r < kRows; ++r) {
    HWY_UNROLL(4)
    for (std::size_t v = 0; v < kTileVectors; ++v) {
      sums[r][v] = scale_add(column[r * stride], row[v], sums[r][v]);
    }
  }
}

template <std::size_t kRows>
void multiply_group(const PanelProduct& product, const float* left, float* result, Prefetcher& prefetcher) {
  std::array<Row, kRows> sums;
  HWY_UNROLL(16)
  for (std::size_t r = 0; r < kRows; ++r) {
    HWY_UNROLL(4)
    for (std::size_t v = 0; v < kTileVectors; ++v) {
      sums[r][v] = product.accumulate ? load(result + r * kTileColumns + v * kLanes) : hn::Zero(kFloats);
    }
  }

  const std::size_t stride = product.panel_stride;
  const float* panel = product.panel;
  const auto add_columns = [&](std::size_t count) HWY_ATTR {
    prefetcher.step();
    // Unrolled further, GCC's code moves the sums from register to register, and is a tenth slower.
    HWY_UNROLL(2)
    for (std::size_t k = 0; k < count; ++k, panel += stride) {
      if constexpr (kPrefetchesLeft) hwy::Prefetch(left + kPrefetchFloats + k * kRows);
      add_outer_product(left + k, kChannelBlock, panel, sums);
    }
    left += kRows * kChannelBlock;
  };
  for (std::size_t blocks = product.depth / kChannelBlock; blocks > 0; --blocks) add_columns(kChannelBlock);
  if (product.depth % kChannelBlock != 0) add_columns(product.depth % kChannelBlock);

  HWY_UNROLL(16)
  for (std::size_t r = 0; r < kRows; ++r) {
    store_strided(sums[r], result + r * kTileColumns, kLanes);
  }
}

enum class Order : std::uint8_t { kRows, kColumns };

template <Order kOrder, std::size_t kRows>
void multiply_unpacked_group(const UnpackedProduct& product, const float* left, float* result) {
  std::array<Row, kRows> sums;
  HWY_UNROLL(16)
  for (Row& row : sums) {
    HWY_UNROLL(4)
    for (Vector& sum : row) sum = hn::Zero(kFloats);
  }

  const std::size_t row_stride = kOrder == Order::kRows ? product.depth : 1;
  const std::size_t column_stride = kOrder == Order::kRows ? 1 : kChannelBlock;
  const float* const end = product.panel + product.depth * kTileColumns;
  HWY_UNROLL(4)
  for (const float* panel = product.panel; panel != end; panel += kTileColumns, left += column_stride) {
    add_outer_product(left, row_stride, panel, sums);
  }

  HWY_UNROLL(16)
  for (std::size_t r = 0; r < kRows; ++r) {
    HWY_UNROLL(4)
    for (std::size_t v = 0; v < kTileVectors; ++v) {
      float* target = result + r * kTileColumns + v * kLanes;
      store(product.accumulate ? hn::Add(sums[r][v], load(target)) : sums[r][v], target);
    }
  }
}

template <Order kOrder, std::size_t... kIndices>
constexpr auto unpacked_group_kernels(std::index_sequence<kIndices...> /*indices*/) {
  return std::array{&multiply_unpacked_group<kOrder, kIndices + 1>...};
}

template <std::size_t... kIndices>
constexpr auto group_kernels(std::index_sequence<kIndices...> /*indices*/) {
  return std::array{&multiply_group<kIndices + 1>...};
}

}  // namespace

RegisterTile register_tile() { return {kTileRows, kTileColumns}; }

void multiply_panel(const PackedLayout& layout, const PanelProduct& product, Prefetcher& prefetcher) {
  static constexpr auto kByRows = group_kernels(std::make_index_sequence<kTileRows>());
  for (std::size_t g = 0; g < layout.groups().parts(); ++g) {
    const Range rows = layout.groups()[g];
    kByRows[rows.size() - 1](product, product.left + layout.group_offset(rows),
                             product.result + rows.begin * kTileColumns, prefetcher);
  }
}

void multiply_rows(const UnpackedProduct& product) {
  // Rows that are a power of two apart share a set of the level 1 cache, which has at least this many ways.
  constexpr std::size_t kMaxRows = std::min<std::size_t>(kTileRows, 8);
  static constexpr auto kByRows = unpacked_group_kernels<Order::kRows>(std::make_index_sequence<kMaxRows>());
  const auto groups = Partition::at_most({0, product.rows}, kMaxRows);
  for (std::size_t g = 0; g < groups.parts(); ++g) {
    const Range rows = groups[g];
    kByRows[rows.size() - 1](product, product.left + rows.begin * product.depth,
                             product.result + rows.begin * kTileColumns);
  }
}

void multiply_columns(const UnpackedProduct& product) {
  // A block is cut into equal groups, so the largest can be smaller than the register tile.
  constexpr std::size_t kMaxRows = Partition::at_most({0, kChannelBlock}, kTileRows).largest();
  static constexpr auto kByRows = unpacked_group_kernels<Order::kColumns>(std::make_index_sequence<kMaxRows>());
  for (std::size_t first = 0; first < product.rows; first += kChannelBlock) {
    const auto groups = Partition::at_most({0, std::min(kChannelBlock, product.rows - first)}, kMaxRows);
    for (std::size_t g = 0; g < groups.parts(); ++g) {
      const Range rows = groups[g];
      kByRows[rows.size() - 1](product, product.left + first * product.depth + rows.begin,
                               product.result + (first + rows.begin) * kTileColumns);
    }
  }
}

}  // namespace offload::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace offload::kernels {

HWY_EXPORT(register_tile);
HWY_EXPORT(multiply_panel);
HWY_EXPORT(multiply_rows);
HWY_EXPORT(multiply_columns);

RegisterTile register_tile() { return HWY_DYNAMIC_DISPATCH(register_tile)(); }

void multiply_panel(const PackedLayout& layout, const PanelProduct& product, Prefetcher& prefetcher) {
  HWY_DYNAMIC_DISPATCH(multiply_panel)(layout, product, prefetcher);
}

void multiply_rows(const UnpackedProduct& product) { HWY_DYNAMIC_DISPATCH(multiply_rows)(product); }

void multiply_columns(const UnpackedProduct& product) { HWY_DYNAMIC_DISPATCH(multiply_columns)(product); }

}  // namespace offload::kernels
#endif
