offload_add_component(offload_jit PUBLIC offload_kernels PRIVATE llvm::llvm xla::ffi_headers xxhash::headers)
