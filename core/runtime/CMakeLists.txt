add_library(offload_runtime STATIC
  buffer.cpp
  client.cpp
  compilation.cpp
  compile_options.cpp
  executable.cpp
  handle.cpp
  large_blocks.cpp
  launches.cpp
  pjrt.cpp
  plugin.cpp
  protobuf.cpp
  shape.cpp
  sharding.cpp
  sharding_proto.cpp
  topology.cpp)
target_link_libraries(offload_runtime PRIVATE xla::pjrt_headers fmt::fmt ${CMAKE_DL_LIBS})

# PJRT wants every field that a call does not name to be zero, which is what designated initializers give.
target_compile_options(offload_runtime PRIVATE -Wno-missing-field-initializers)
