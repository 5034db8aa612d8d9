offload_add_component(offload SHARED PRIVATE
  offload_driver offload_eval offload_hosts offload_kernels offload_transforms offload_saved julia::julia)

# Its `Kind` is not that of its neighbours.
set_source_files_properties(decode.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
