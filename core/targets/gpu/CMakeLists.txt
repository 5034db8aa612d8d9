add_library(offload_gpu STATIC
  block_kernel.cpp
  elements.cpp
  lane_kernel.cpp
  loop_writer.cpp
  prelude.cpp
  row_kernel.cpp
  source.cpp
  tile_kernel.cpp
  writer.cpp)
target_link_libraries(offload_gpu PUBLIC offload_ir PRIVATE fmt::fmt)
