offload_add_test(select_kernels_test SOURCES select_kernels_test.cpp LIBRARIES offload_passes fmt::fmt)
offload_add_test(rewrites_test SOURCES rewrites_test.cpp LIBRARIES offload_passes)
