# Libraries that Plugin::load must refuse.
foreach(name IN ITEMS not_a_plugin future_plugin)
  add_library(${name} MODULE ${name}.cpp)
  target_link_libraries(${name} PRIVATE xla::pjrt_headers)
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
endforeach()

offload_add_test(runtime_test
  SOURCES buffer_test.cpp executable_test.cpp plugin_test.cpp xla_numerics_test.cpp
  LIBRARIES offload_runtime xla::ffi_headers fmt::fmt)
target_compile_definitions(runtime_test PRIVATE
  NOT_A_PLUGIN="$<TARGET_FILE:not_a_plugin>"
  FUTURE_PLUGIN="$<TARGET_FILE:future_plugin>")
add_dependencies(runtime_test not_a_plugin future_plugin)

# The expected values in the numerical tests must round after each operation, as Julia does.
target_compile_options(runtime_test PRIVATE -ffp-contract=off)

# For the Julia tests of meshes across hosts, and of what only an accelerator gets.
add_library(mock_tpu MODULE mock_tpu.cpp)
target_link_libraries(mock_tpu PRIVATE xla::pjrt_headers ${CMAKE_DL_LIBS})
target_compile_definitions(mock_tpu PRIVATE CPU_PLUGIN="${OFFLOAD_CPU_PLUGIN}")
target_compile_options(mock_tpu PRIVATE -Wno-missing-field-initializers)
set_target_properties(mock_tpu PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
