add_library(offload_saved STATIC
  container.cpp
  export.cpp
  inputs.cpp
  numbers.cpp
  outputs.cpp
  program.cpp
  runner.cpp
  show.cpp
  slice.cpp
  state.cpp
  writer.cpp)
target_link_libraries(offload_saved PUBLIC offload_backend offload_formats PRIVATE fmt::fmt xxhash::headers)

# None of it is a hot loop, and it compiles faster so.
target_compile_options(offload_saved PRIVATE -O1)
