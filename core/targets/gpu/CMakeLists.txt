add_library(offload_gpu STATIC
  block_kernel.cpp
  elements.cpp
  lane_kernel.cpp
  prelude.cpp
  source.cpp
  tile_kernel.cpp
  writer.cpp)
target_link_libraries(offload_gpu PUBLIC offload_ir PRIVATE fmt::fmt)
