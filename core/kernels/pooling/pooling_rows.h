// One row of pooling, in the blocked layout. `rows` are the two consecutive rows of `width` pixels that it covers.
#pragma once

#include <cstddef>
#include <cstdint>

namespace offload::kernels {

void choose_in_rows(const float* rows, std::size_t width, std::uint8_t* choices);
void gather_from_rows(const float* rows, std::size_t width, const std::uint8_t* choices, float* pooled);
void scatter_to_rows(const float* pooled, const std::uint8_t* choices, std::size_t width, float* rows);

}  // namespace offload::kernels
