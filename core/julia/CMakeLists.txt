add_library(offload SHARED
  api.cpp
  bind.cpp
  decode.cpp
  device.cpp
  entry.cpp
  exports.cpp
  host.cpp
  program.cpp
  rebuild.cpp)
target_link_libraries(offload PRIVATE
  offload_eval offload_kernels offload_passes offload_runtime offload_stablehlo julia::julia)
