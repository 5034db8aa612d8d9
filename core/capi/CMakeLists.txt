add_library(offload_run SHARED offload.cpp)
target_link_libraries(offload_run PRIVATE offload_saved fmt::fmt)
set_target_properties(offload_run PROPERTIES PUBLIC_HEADER offload.h EXPORT_NAME run)
