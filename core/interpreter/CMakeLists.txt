add_library(offload_interpreter STATIC equivalence.cpp interpreter.cpp scalars.cpp tensor_ops.cpp)
target_link_libraries(offload_interpreter PUBLIC offload_ir)
