add_library(offload_stablehlo STATIC emit.cpp syntax.cpp)
target_link_libraries(offload_stablehlo PUBLIC offload_ir)
