# A library of its own so that it is optimised, which the tests are not.
add_library(offload_kernels_reference STATIC reference.cpp)
target_link_libraries(offload_kernels_reference PUBLIC offload_kernels)

offload_add_test(kernels_test
  SOURCES
    accuracy_test.cpp
    calls_test.cpp
    convolution_test.cpp
    dense_test.cpp
    epilogue_test.cpp
    fourier_test.cpp
    gradients_test.cpp
    machine_test.cpp
    partition_test.cpp
    random_test.cpp
    registry_test.cpp
    scratch_test.cpp
    windows_test.cpp
    workers_test.cpp
  LIBRARIES offload_kernels offload_kernels_reference offload_runtime fmt::fmt)
