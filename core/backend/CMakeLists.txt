offload_add_component(offload_backend
  PUBLIC offload_signature offload_runtime
  PRIVATE offload_formats offload_hosts offload_cpu offload_gpu offload_tpu offload_kernels
          xla::ffi_headers xxhash::headers fmt::fmt ${CMAKE_DL_LIBS})
