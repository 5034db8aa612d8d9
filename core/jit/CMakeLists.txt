offload_add_component(offload_jit PUBLIC offload_kernels PRIVATE llvm::headers xla::ffi_headers xxhash::headers)
