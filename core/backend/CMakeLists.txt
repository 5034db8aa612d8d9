add_library(offload_backend STATIC
  array.cpp
  cache.cpp
  cuda.cpp
  device.cpp
  executable.cpp float64.cpp
  lower.cpp
  mesh.cpp
  nvrtc.cpp
  platform.cpp
  plugins.cpp
  queue.cpp
  write_back.cpp)
target_link_libraries(offload_backend
  PUBLIC offload_ir offload_runtime
  PRIVATE offload_formats offload_gpu offload_kernels offload_passes offload_stablehlo xxhash::headers fmt::fmt ${CMAKE_DL_LIBS})
