# Highway includes a kernel's source once for each vector width, so it needs a translation unit of its own.
# The sources share a precompiled header instead.
offload_add_component(offload_kernels APART PUBLIC offload_analysis hwy::hwy Threads::Threads
  PRIVATE offload_hosts hwy::hwy_contrib suitesparse::headers xla::ffi_headers ${CMAKE_DL_LIBS})
target_precompile_headers(offload_kernels PRIVATE
  <algorithm> <array> <cmath> <filesystem> <functional> <map> <memory> <optional> <span> <string> <vector>
  <fmt/ranges.h>)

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
