offload_add_test(select_kernels_test SOURCES select_kernels_test.cpp LIBRARIES offload_passes fmt::fmt)
