offload_add_component(offload SHARED PRIVATE
  offload_driver offload_eval offload_kernels offload_transforms offload_saved julia::julia)
