add_library(offload_run SHARED offload.cpp)
target_link_libraries(offload_run PRIVATE offload_saved fmt::fmt)
set_target_properties(offload_run PROPERTIES PUBLIC_HEADER "${CMAKE_CURRENT_SOURCE_DIR}/offload.h" EXPORT_NAME run)
