# For test/runtime/gpu.jl, which compares it with native Julia.
add_executable(emulated_replay emulated_replay.cpp emulator.cpp)
target_link_libraries(emulated_replay PRIVATE offload_commands offload_gpu xla::ffi_headers)
target_compile_definitions(emulated_replay PRIVATE OFFLOAD_CXX="${CMAKE_CXX_COMPILER}")
target_compile_options(emulated_replay PRIVATE -O0)

offload_add_test(gpu_passes_test SOURCES gpu_passes_test.cpp LIBRARIES offload_gpu fmt::fmt)
