add_library(offload_autodiff STATIC
  autodiff.cpp dependence.cpp forward.cpp obstacles.cpp odd_functions.cpp reverse_loop.cpp skipped_terms.cpp soften_roots.cpp
  summed_products.cpp tangent_rules.cpp ties.cpp transpose.cpp transpose_rules.cpp)
target_link_libraries(offload_autodiff PUBLIC offload_ir PRIVATE offload_passes)
