#include "core/kernels/dense/matrix_rows.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/dense/matrix_rows.cpp"
#include <hwy/foreach_target.h>

#include "core/kernels/common/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace offload::kernels::HWY_NAMESPACE {
namespace {

// Calls `step(column, count)` for each vector of a row, of which only the last may have fewer than kLanes floats.
template <class Step>
HWY_INLINE void for_each_vector(std::size_t length, const Step& step) {
  std::size_t column = 0;
  for (; column + kLanes <= length; column += kLanes) step(column, kLanes);
  if (column < length) step(column, length - column);
}

// The rows are `first`, and then every `gap` rows.
template <std::size_t kRows>
HWY_INLINE void combine_some(const Submatrix& block, std::size_t first, std::size_t gap, const float* factors,
                             float* sums) {
  Vectors<kRows> scales;
  HWY_UNROLL(8)
  for (std::size_t r = 0; r < kRows; ++r) scales[r] = splat(factors[first + r * gap]);
  const float* const row = block.row(first);
  const std::size_t pitch = gap * block.stride;
  for_each_vector(block.columns.size(), [&](std::size_t column, std::size_t count) HWY_ATTR {
    Vector sum = load_some(sums + column, count);
    HWY_UNROLL(8)
    for (std::size_t r = 0; r < kRows; ++r)
      sum = hn::MulAdd(scales[r], load_some(row + r * pitch + column, count), sum);
    store_some(sum, sums + column, count);
  });
}

template <std::size_t kRows>
HWY_INLINE void dot_some(const Submatrix& block, std::size_t first, std::size_t gap, const float* vector, float* sums) {
  Vectors<kRows> partial;
  HWY_UNROLL(8)
  for (Vector& sum : partial) sum = hn::Zero(kFloats);
  const float* const row = block.row(first);
  const std::size_t pitch = gap * block.stride;
  for_each_vector(block.columns.size(), [&](std::size_t column, std::size_t count) HWY_ATTR {
    const Vector x = load_some(vector + column, count);
    HWY_UNROLL(8)
    for (std::size_t r = 0; r < kRows; ++r)
      partial[r] = hn::MulAdd(x, load_some(row + r * pitch + column, count), partial[r]);
  });
  HWY_UNROLL(8)
  for (std::size_t r = 0; r < kRows; ++r) sums[first + r * gap] = hn::ReduceSum(kFloats, partial[r]);
}

}  // namespace

void combine_rows(const Submatrix& block, const float* factors, float* sums) {
  std::fill_n(sums, block.columns.size(), 0.0F);
  const std::size_t gap = block.rows.size() / kStreams;
  for (std::size_t i = 0; i < gap; ++i) combine_some<kStreams>(block, block.rows.begin + i, gap, factors, sums);
  for (std::size_t i = block.rows.begin + kStreams * gap; i < block.rows.end; ++i)
    combine_some<1>(block, i, 0, factors, sums);
}

void dot_rows(const Submatrix& block, const float* vector, float* sums) {
  const std::size_t gap = block.rows.size() / kStreams;
  for (std::size_t i = 0; i < gap; ++i) dot_some<kStreams>(block, block.rows.begin + i, gap, vector, sums);
  for (std::size_t i = block.rows.begin + kStreams * gap; i < block.rows.end; ++i)
    dot_some<1>(block, i, 0, vector, sums);
}

void add_row(const float* row, std::size_t length, float* sums) {
  for (std::size_t i = 0; i < length; i += kLanes) store(hn::Add(load(sums + i), load(row + i)), sums + i);
}

}  // namespace offload::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace offload::kernels {

HWY_EXPORT(combine_rows);
HWY_EXPORT(dot_rows);
HWY_EXPORT(add_row);

void combine_rows(const Submatrix& block, const float* factors, float* sums) {
  HWY_DYNAMIC_DISPATCH(combine_rows)(block, factors, sums);
}

void dot_rows(const Submatrix& block, const float* vector, float* sums) {
  HWY_DYNAMIC_DISPATCH(dot_rows)(block, vector, sums);
}

void add_row(const float* row, std::size_t length, float* sums) { HWY_DYNAMIC_DISPATCH(add_row)(row, length, sums); }

}  // namespace offload::kernels
#endif
