add_library(offload_passes STATIC
  accesses.cpp
  block_images.cpp
  delay_large_results.cpp
  drop_zero_signs.cpp
  finish_derivatives.cpp
  fusion.cpp
  idioms.cpp
  isolate_gathers.cpp
  keep_updates_in_place.cpp
  legalize.cpp
  legalize_for_tpu.cpp
  loop_analysis.cpp
  lower_memory.cpp
  merge_loops.cpp
  move_gates.cpp
  pin_rounding.cpp
  pipeline.cpp
  promote_memory.cpp
  raise_loops.cpp
  raising_plan.cpp
  remove_dead_code.cpp
  select_kernels.cpp
  simplify_loops.cpp
  vectorize.cpp
  work.cpp)
target_link_libraries(offload_passes PUBLIC offload_ir)
