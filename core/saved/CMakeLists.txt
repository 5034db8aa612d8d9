offload_add_component(offload_saved
  PUBLIC offload_driver offload_formats
  PRIVATE offload_transforms fmt::fmt xxhash::headers)

# None of it is a hot loop, and it compiles faster so.
target_compile_options(offload_saved PRIVATE -O1)
