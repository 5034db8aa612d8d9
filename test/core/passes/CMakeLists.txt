offload_add_test(select_kernels_test SOURCES select_kernels_test.cpp LIBRARIES offload_cpu offload_gpu offload_tpu fmt::fmt)
offload_add_test(rewrites_test SOURCES rewrites_test.cpp LIBRARIES offload_cpu offload_gpu offload_tpu)
offload_add_test(merge_loops_test SOURCES merge_loops_test.cpp LIBRARIES offload_cpu offload_gpu offload_tpu)

add_executable(offload-opt named_passes.cpp opt.cpp)
target_link_libraries(offload-opt PRIVATE offload_autodiff offload_interpreter offload_cpu offload_gpu offload_tpu fmt::fmt)
add_dependencies(core_tests offload-opt)

file(GLOB_RECURSE files CONFIGURE_DEPENDS ir/*.ir)
foreach(file IN LISTS files)
  cmake_path(GET file STEM name)
  add_test(NAME ir.${name} COMMAND offload-opt --check "${file}")
endforeach()
