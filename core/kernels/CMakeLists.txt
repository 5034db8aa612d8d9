add_library(offload_kernels STATIC
  cached_dense.cpp
  calls.cpp
  channel_sums.cpp
  convolution.cpp
  dense.cpp
  direct_convolution.cpp
  direct_tile.cpp
  epilogue.cpp
  few_bits.cpp
  filter_accuracy.cpp
  filter_gradient.cpp
  filter_share.cpp
  general_convolution.cpp
  general_steps.cpp
  machine.cpp
  matrix_rows.cpp
  matrix_vector.cpp
  panel_product.cpp
  pooling.cpp
  pooling_rows.cpp
  product_schedule.cpp
  random.cpp
  records.cpp
  registry.cpp
  scratch.cpp
  sliding.cpp
  sliding_rows.cpp
  standby.cpp
  tile_accuracy.cpp
  tiles.cpp
  timings.cpp
  transpose.cpp
  transposed_dense.cpp
  winograd_convolution.cpp
  winograd_steps.cpp
  winograd_transforms.cpp
  workers.cpp)
target_link_libraries(offload_kernels PUBLIC hwy::hwy Threads::Threads PRIVATE xla::ffi_headers fmt::fmt)

# One target for each vector width: AVX-512, AVX2, and the 128 bits that every CPU has. The others add no instruction
# that the kernels use, or have vectors whose size is unknown at compile time, which cannot be kept in arrays.
target_compile_definitions(offload_kernels PUBLIC
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL|HWY_AVX3_ZEN4|HWY_AVX3_SPR|HWY_AVX10_2|HWY_ALL_SVE|HWY_RVV)")

# Unoptimised, every vector operation is a call, and a Debug build would be too slow to debug anything else with.
if(OFFLOAD_SANITIZE)
  target_compile_options(offload_kernels PRIVATE -O1)
else()
  target_compile_options(offload_kernels PRIVATE -O2)
endif()
