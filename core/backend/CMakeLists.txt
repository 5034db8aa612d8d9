offload_add_component(offload_backend
  PUBLIC offload_ir offload_runtime
  PRIVATE offload_formats offload_cpu offload_gpu offload_tpu offload_kernels xxhash::headers fmt::fmt ${CMAKE_DL_LIBS})
