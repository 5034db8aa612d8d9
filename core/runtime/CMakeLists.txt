offload_add_component(offload_runtime PRIVATE xla::pjrt_headers fmt::fmt ${CMAKE_DL_LIBS})

# PJRT wants every field that a call does not name to be zero, which is what designated initializers give.
target_compile_options(offload_runtime PRIVATE -Wno-missing-field-initializers)

# Its `kModule` is not that of launches.cpp.
set_source_files_properties(types/sharding_proto.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
