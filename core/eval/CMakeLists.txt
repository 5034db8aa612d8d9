add_library(offload_eval STATIC
  agreement.cpp array_primitives.cpp builtins.cpp call.cpp carrier.cpp cells.cpp compared_inputs.cpp condition.cpp
  context.cpp derivative_primitives.cpp evaluate.cpp exceptions.cpp field_builtins.cpp floats.cpp flow.cpp
  footprints.cpp frame.cpp heap.cpp identity_table.cpp inputs.cpp intrinsics.cpp lanes.cpp layout.cpp loop.cpp
  memory.cpp memory_builtins.cpp merge.cpp objects.cpp outputs.cpp pattern.cpp primitives.cpp prune.cpp shortcuts.cpp
  shown_state.cpp specialize.cpp trace.cpp)
target_link_libraries(offload_eval PUBLIC offload_ir PRIVATE offload_autodiff)
